// What each route of the server takes and gives. src/server/routes.h names the code behind them.
import type { Cell, DiffColumn, DiffFilter, DiffPage, DiffRow, DiffSummary } from "../shared/diff_data";
import type { Band } from "../shared/timeline_data";

export interface Failure {
  message: string;
  hint: string;
}

export interface Notice {
  warning: boolean;
  text: string;
}

/** `total` is zero when it is unknown. */
export interface Progress {
  activity: string;
  done: number;
  total: number;
}

export interface LakeTable {
  name: string;
  sqlName: string;
  location: string;
}

export interface Lake {
  pattern: string;
  branch: string;
  zone: string;
  allowChanges: boolean;
  tables: LakeTable[];
  failures: Failure[];
}

/** A row of `upriver history`. */
export interface HistoryRecord {
  version: number;
  timestamp: string | null;
  operation: string | null;
  userName: string | null;
  userMetadata: string | null;
  userId?: string | null;
  operationParameters?: Record<string, string | null> | null;
  operationMetrics?: Record<string, string | null> | null;
  job?: Record<string, string | null> | null;
  notebook?: Record<string, string | null> | null;
  clusterId?: string | null;
  engineInfo?: string | null;
}

/** Index i of each list is version `first + i`. Users and operations are indices into `names`. */
export interface ActivityPart {
  first: number;
  added: (number | null)[];
  changed: (number | null)[];
  removed: (number | null)[];
  times: (number | null)[];
  users: number[];
  operations: number[];
  names: string[];
}

export interface Recent {
  commit: HistoryRecord;
  activity: ActivityPart;
}

/** The versions that have undone a commit, in whole or in part. */
export interface Undoing {
  undoneBy?: number;
  partlyUndoneBy?: number;
}

export interface Finding extends Undoing {
  version: number;
  timestamp: string | null;
  finding: string;
  command: string;
}

export interface Checked {
  since: number;
  findings: Finding[];
}

export interface Reach {
  oldest: { version: number; time: number | null } | null;
  bands: (Band & { reason: string })[];
  tags: { name: string; version: number }[];
}

export interface TableVersion {
  version: number;
  columns: { name: string; type: string }[];
  key: string[];
}

/** The numbers are null for a branch that cannot be used. */
export interface Branch {
  name: string;
  base_version: number | null;
  ahead: number | null;
  behind: number | null;
  created: string | null;
}

export interface GridData {
  columns: { name: string; numeric: boolean }[];
  rows: Cell[][];
  wheres?: (string | null)[];
  more: boolean;
}

/** A diff that the server keeps, of which the page reads a part at a time. */
export interface KeptDiff {
  id: string;
  summary: DiffSummary;
  schemaChanges?: string[];
}

export interface UndoRequest {
  versions?: string[];
  to?: string;
  where: string;
  columns: string[];
  onConflict: string;
  message: string;
}

/** It has an `id` only if the server will apply it. */
export interface UndoPlan {
  id?: string;
  base: number;
  commits: boolean;
  command: string;
  diff?: KeptDiff;
  conflictCount: number;
  conflicts?: GridData;
}

export interface MergePreview {
  rows: number;
  conflictCount: number;
  conflicts: GridData;
  command: string;
}

export interface RowHistory {
  columns: DiffColumn[];
  events: { commit: HistoryRecord; row: DiffRow }[];
  total: number;
}

export interface Outcome<T> {
  value?: T;
  error?: Failure;
}

export type DiffRequest =
  { version: number } | { from: number; to: number; where: string } | { branch: string };

interface Route<Arguments, Result> {
  takes: Arguments;
  gives: Result;
}
type OfTables<Arguments, Result> = Route<{ tables: string[] } & Arguments, Outcome<Result>[]>;
type OfTable<Arguments, Result> = Route<{ table: string; key?: string[] } & Arguments, Result>;

export interface Routes {
  tables: Route<object, Lake>;
  latest: OfTables<{ known: string[]; branch: string }, number>;
  recent: OfTables<object, Recent>;
  findings: OfTables<{ deep?: boolean; key?: string[] }, Checked>;
  reach: OfTables<object, Reach>;
  table: OfTable<{ at?: string }, TableVersion>;
  commits: OfTable<
    { limit: number } & Partial<Record<"since" | "until" | "user" | "operation" | "text" | "branch", string>>,
    HistoryRecord[]
  >;
  activity: OfTable<{ first?: number; last?: number }, ActivityPart & { oldest: number }>;
  trend: OfTable<
    { aggregates: string; where: string },
    { label: string; versions: number[]; values: Cell[] }[]
  >;
  branches: OfTable<object, Branch[]>;
  merge: OfTable<{ branch: string }, MergePreview>;
  diff: OfTable<DiffRequest, KeptDiff>;
  "diff-rows": Route<{ id: string; offset: number; limit: number } & DiffFilter, DiffPage>;
  row: OfTable<{ where: string }, RowHistory>;
  sql: Route<{ sql: string; limit: number; key?: string[] }, GridData>;
  "prepare-download": Route<{ sql: string; format: string }, string>;
  plan: OfTable<UndoRequest, UndoPlan>;
  apply: Route<{ id: string }, { version: number }>;
}

export type RouteName = keyof Routes;
export type Takes<Name extends RouteName> = Routes[Name]["takes"];
export type Gives<Name extends RouteName> = Routes[Name]["gives"];
