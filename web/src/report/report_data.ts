// What a report holds. src/render/report.cc writes it.
import type { CommitInfo } from "../shared/commit";
import type { DiffRow, DiffSummary } from "../shared/diff_data";
import type { VersionRange } from "../shared/timeline_data";

export interface Turnover {
  added: number;
  removed: number;
}

export interface ReportedCommit extends CommitInfo {
  readable: boolean;
  /** Null where the log does not tell. */
  rows: Turnover | null;
  bytes: Turnover;
}

export interface ReportData {
  name: string;
  location: string;
  made: string;
  madeBy: string;
  from: number;
  to: number;
  /** All that the log holds, of which `commits` may be a part. */
  logged: VersionRange;
  /** Consecutive versions, oldest first. */
  commits: ReportedCommit[];
  schemaChanges: string[];
  summary: DiffSummary;
  /** All the changes, or a sample of them. */
  rows: DiffRow[];
}

/** The commits that lie between the two versions. Empty, with `last` before `first`, if those are one. */
export function comparedRange({ from, to }: ReportData): VersionRange {
  return { first: Math.min(from, to) + 1, last: Math.max(from, to) };
}
