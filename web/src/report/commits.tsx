import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { CommitCard } from "../shared/commit";
import { commitMatcher } from "../shared/commit_filter";
import { bytes, grouped, plural } from "../shared/format";
import { usePrinting } from "../shared/media";
import { Text } from "../shared/text";
import { contains, lengthOf, type VersionRange } from "../shared/timeline_data";
import { comparedRange, type ReportData, type ReportedCommit, type Turnover } from "./report_data";

const MOST_FEATURED = 3;
const MOST_AUTHORS = 8;
const FIRST_LISTED = 50;

function Amounts({
  of,
  text,
  unit = "",
}: {
  of: Turnover;
  text: (amount: number) => string;
  unit?: string;
}): VNode | null {
  if (of.added === 0 && of.removed === 0) return null;
  return (
    <span>
      {of.added > 0 && <span class="plus">+{text(of.added)} </span>}
      {of.removed > 0 && <span class="minus">−{text(of.removed)} </span>}
      {unit && (Math.max(of.added, of.removed) === 1 ? unit : `${unit}s`)}
    </span>
  );
}

export function Commit({ commit }: { commit: ReportedCommit }): VNode {
  return (
    <CommitCard commit={commit}>
      {!commit.readable && <span class="chip">unreadable</span>}
      <span class="amounts faint">
        {commit.rows ? <Amounts of={commit.rows} text={grouped} unit="row" /> : <span>rows unknown</span>}
        <Amounts of={commit.bytes} text={bytes} />
      </span>
    </CommitCard>
  );
}

function Authors({ commits }: { commits: ReportedCommit[] }): VNode {
  const counts = new Map<string, number>();
  for (const { user } of commits) counts.set(user, (counts.get(user) ?? 0) + 1);
  const authors = [...counts].sort((a, b) => b[1] - a[1]);
  return (
    <>
      {authors.slice(0, MOST_AUTHORS).map(([user, count], i) => (
        <span key={user}>
          {i > 0 && ", "}
          <b>
            <Text value={user || "unknown user"} />
          </b>{" "}
          ({grouped(count)})
        </span>
      ))}
      {authors.length > MOST_AUTHORS && ` and ${plural(authors.length - MOST_AUTHORS, "other")}`}
    </>
  );
}

/** Who made the compared commits, when and why. Of many, the authors and the largest. */
export function ComparedCommits({ data }: { data: ReportData }): VNode | null {
  const range = comparedRange(data);
  const compared = data.commits.filter(({ version }) => contains(range, version));
  if (compared.length === 0) return null;
  // An updated row is among both the added and the removed.
  const size = ({ rows }: ReportedCommit) => (rows ? Math.max(rows.added, rows.removed) : 0);
  const featured = compared
    .toSorted((a, b) => size(b) - size(a) || b.version - a.version)
    .slice(0, MOST_FEATURED)
    .sort((a, b) => b.version - a.version);
  return (
    <section class="card" aria-labelledby="compared">
      <h2 id="compared">
        {lengthOf(range) === 1 ? "The commit" : `The ${plural(lengthOf(range), "commit")}`} compared
      </h2>
      {compared.length > featured.length && (
        <p>
          {compared.length < lengthOf(range) ? `The last ${grouped(compared.length)} are by ` : "By "}
          <Authors commits={compared} />. These added or removed the most rows:
        </p>
      )}
      <ol class="commits">
        {featured.map((commit) => (
          <li key={commit.version}>
            <Commit commit={commit} />
          </li>
        ))}
      </ol>
    </section>
  );
}

export function CommitList({ data, zoom }: { data: ReportData; zoom?: VersionRange }): VNode {
  const [query, setQuery] = useState("");
  const [onlyCompared, setOnlyCompared] = useState(false);
  const [most, setMost] = useState(FIRST_LISTED);
  const printing = usePrinting();
  const compared = comparedRange(data);
  const found = useMemo(() => data.commits.filter(commitMatcher(query)).reverse(), [data, query]);
  const matching = found.filter(
    ({ version }) => (!onlyCompared || contains(compared, version)) && (!zoom || contains(zoom, version)),
  );
  const listed = printing ? matching : matching.slice(0, most);
  return (
    <section class="card" aria-labelledby="commits">
      <div class="bar">
        <h2 id="commits">Commits</h2>
        <span class="faint grow" role="status">
          {grouped(matching.length)} of {grouped(data.commits.length)}
          {zoom && `, in versions ${zoom.first} to ${zoom.last} as on the timeline`}
        </span>
        <label class="no-print">
          <input type="checkbox" checked={onlyCompared} onChange={() => setOnlyCompared(!onlyCompared)} />{" "}
          only those compared
        </label>
        <input
          type="search"
          class="no-print"
          placeholder="Filter by who, when or what"
          aria-label="Filter the commits"
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
      </div>
      <ol class="commits">
        {listed.map((commit) => (
          <li key={commit.version} class={contains(compared, commit.version) ? "compared" : undefined}>
            <Commit commit={commit} />
          </li>
        ))}
      </ol>
      {found.length === 0 && (
        <p class="faint">
          No commit has these whole words. Try <code>ann*</code> for the start of a word, or{" "}
          <code>user:anna</code> or <code>op:delete</code>.
        </p>
      )}
      {listed.length < matching.length && (
        <button type="button" onClick={() => setMost(most * 4)}>
          Show earlier commits
        </button>
      )}
    </section>
  );
}
