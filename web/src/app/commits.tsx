// Small pieces that say what a commit was, wherever one is listed.
import type { CommitInfo } from "../shared/commit";
import { compact, grouped } from "../shared/format";
import { Text } from "../shared/text";
import type { ActivityPart, HistoryRecord } from "./routes";
import { Ago } from "./time";

export function userOf(commit: HistoryRecord): string {
  return commit.userName ?? commit.userId ?? "";
}

/** Its message, or else its operation. */
export function titleOf(commit: HistoryRecord): string {
  return commit.userMetadata?.trim() || commit.operation || `Version ${commit.version}`;
}

export function pairsOf(map: Record<string, string | null> | null | undefined): [string, string][] {
  return Object.entries(map ?? {}).flatMap(([name, value]): [string, string][] =>
    value ? [[name, value]] : [],
  );
}

export function commitInfoOf(commit: HistoryRecord, tags: string[] = []): CommitInfo {
  return {
    version: commit.version,
    time: commit.timestamp ?? "",
    user: userOf(commit),
    operation: commit.operation ?? "",
    message: commit.userMetadata ?? "",
    parameters: pairsOf(commit.operationParameters),
    tags,
  };
}

export function Byline({ commit }: { commit: HistoryRecord }) {
  return (
    <span class="byline faint">
      {commit.userMetadata && commit.operation && (
        <>
          <Text value={commit.operation} />{" "}
        </>
      )}
      {userOf(commit) && (
        <>
          by{" "}
          <strong>
            <Text value={userOf(commit)} />
          </strong>{" "}
        </>
      )}
      <Ago instant={commit.timestamp} />
    </span>
  );
}

export function RowCounts({ activity, version }: { activity: ActivityPart; version: number }) {
  const i = version - activity.first;
  const counts = [
    ["plus", "+", "added", activity.added[i]],
    ["tilde", "~", "changed", activity.changed[i]],
    ["minus", "−", "removed", activity.removed[i]],
  ] as const;
  return (
    <span class="row-counts">
      {counts.map(([style, sign, verb, count]) =>
        count ? (
          <span key={style} class={style} title={`${grouped(count)} ${verb}`}>
            <span aria-hidden="true">{sign}</span>
            {compact(count)}
            <span class="sr-only"> {verb}</span>
          </span>
        ) : null,
      )}
    </span>
  );
}
