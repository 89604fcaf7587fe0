import { Text } from "../shared/text";
import type { Settings } from "./address";
import type { Finding, Undoing } from "./routes";
import { Sentence } from "./status";
import { Ago } from "./time";

/** The findings of one commit. */
export interface Suspect extends Undoing {
  table: string;
  version: number;
  timestamp: string | null;
  sentences: string[];
}

/** Newest first. */
export function suspectsOf(table: string, findings: Finding[]): Suspect[] {
  const suspects = new Map<number, Suspect>();
  for (const { version, timestamp, undoneBy, partlyUndoneBy, finding } of findings) {
    const suspect = suspects.get(version) ?? {
      table,
      version,
      timestamp,
      undoneBy,
      partlyUndoneBy,
      sentences: [],
    };
    suspect.sentences.push(finding);
    suspects.set(version, suspect);
  }
  return [...suspects.values()].sort((a, b) => b.version - a.version);
}

/** Without the finding that a table has gone quiet, which names the last commit but is no fault of it. */
export function ofCommits(findings: Finding[] = []): Finding[] {
  return findings.filter(({ command }) => command.startsWith("upriver show"));
}

/** Whether some of the commit may still be in the table. */
export const isOpen = ({ undoneBy }: Undoing): boolean => undoneBy === undefined;

export function standingOf({ undoneBy, partlyUndoneBy }: Undoing): string {
  if (undoneBy !== undefined) return "Undone";
  return partlyUndoneBy === undefined ? "Looks wrong" : "Partly undone";
}

export const undoerOf = (of: Undoing): number | undefined => of.undoneBy ?? of.partlyUndoneBy;

export function StandingChip({ of }: { of: Undoing }) {
  return (
    <span class={`chip ${isOpen(of) ? "warm" : "good"}`}>
      {standingOf(of)}
      {undoerOf(of) !== undefined && ` by version ${undoerOf(of)}`}
    </span>
  );
}

export function Sentences({ suspect }: { suspect: Suspect }) {
  return suspect.sentences.map((text) => (
    <div key={text}>
      <Sentence text={text} />
    </div>
  ));
}

interface SuspectListProps {
  suspects: Suspect[];
  link(view: string, settings: Settings): string;
  namesTables?: boolean;
}

const MOST_UNFOLDED = 3;

export function SuspectList({ suspects, link, namesTables }: SuspectListProps) {
  const list = (some: Suspect[]) => (
    <ul class="items suspects">
      {some.map((suspect) => (
        <li key={`${suspect.table} ${suspect.version}`} class={isOpen(suspect) ? "open" : ""}>
          <div class="grow">
            <a class="title" href={link("commit", { table: suspect.table, version: suspect.version })}>
              {namesTables && <Text value={suspect.table} />}
              {namesTables ? ", version" : "Version"} {suspect.version}
            </a>{" "}
            <span class="faint">
              <Ago instant={suspect.timestamp} />
            </span>{" "}
            {undoerOf(suspect) !== undefined && <StandingChip of={suspect} />}
            <Sentences suspect={suspect} />
          </div>
        </li>
      ))}
    </ul>
  );
  if (suspects.length === 0) return null;
  return (
    <>
      {list(suspects.slice(0, MOST_UNFOLDED))}
      {suspects.length > MOST_UNFOLDED && (
        <details class="more">
          <summary>{suspects.length - MOST_UNFOLDED} more</summary>
          {list(suspects.slice(MOST_UNFOLDED))}
        </details>
      )}
    </>
  );
}
