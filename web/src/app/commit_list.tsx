import { useState } from "preact/hooks";
import { plural } from "../shared/format";
import { Text } from "../shared/text";
import type { Address } from "./address";
import { Byline, RowCounts, titleOf } from "./commits";
import { useTable } from "./contexts";
import { AddressForm, Field, setting, toggled } from "./controls";
import { ofCommits, StandingChip } from "./findings";
import type { ActivityPart, Finding, HistoryRecord, Reach } from "./routes";
import { Answered, Empty } from "./status";
import { throughItsSecond, timeText } from "./time";
import { useRequest } from "./use_request";

const COMMITS_PER_PAGE = 50;
const FILTERS = ["text", "user", "operation", "since", "until"] as const;
const BAND_LABELS = { unreadable: "Unreadable", archived: "Archived", expiring: "About to expire" };

interface Known {
  activity?: ActivityPart;
  reach?: Reach;
  findings?: Finding[];
}

interface CommitRowProps extends Known {
  commit: HistoryRecord;
  isChosen: boolean;
  onToggle(): void;
}

function CommitRow({ commit, isChosen, onToggle, activity, reach, findings }: CommitRowProps) {
  const { link } = useTable();
  const { version } = commit;
  const finding = ofCommits(findings).find((finding) => finding.version === version);
  return (
    <li class="commit-row">
      <input
        type="checkbox"
        aria-label={`Choose version ${version}`}
        checked={isChosen}
        onChange={onToggle}
      />
      <div class="grow">
        <div class="bar">
          <a class="title clamped" href={link("commit", { version })}>
            <Text value={titleOf(commit)} />
          </a>
          {finding && <StandingChip of={finding} />}
          {reach?.tags
            .filter((tag) => tag.version === version)
            .map(({ name }) => (
              <span key={name} class="chip tag">
                <span class="sr-only">Tag </span>
                <Text value={name} />
              </span>
            ))}
          {reach?.bands
            .filter(({ first, last }) => first <= version && version <= last)
            .map(({ kind, reason }) => (
              <span key={kind + reason} class="chip" title={reason}>
                {BAND_LABELS[kind]}
              </span>
            ))}
        </div>
        <Byline commit={commit} />
      </div>
      <div class="commit-facts">
        {activity && <RowCounts activity={activity} version={version} />}
        <span class="exact-time faint">{timeText(commit.timestamp)}</span>
        <span class="version-number">v{version}</span>
      </div>
    </li>
  );
}

function ChosenBar({ chosen, onClear }: { chosen: number[]; onClear(): void }) {
  const { link } = useTable();
  const sorted = chosen.toSorted((a, b) => a - b);
  const [first = 0, last = 0] = [sorted[0], sorted.at(-1)];
  return (
    <div class="chosen-bar">
      <strong class="grow">{plural(chosen.length, "commit")} chosen</strong>
      {first !== last && (
        <a class="button" href={link("compare", { from: first, to: last })}>
          Compare v{first} with v{last}
        </a>
      )}
      <a class="button primary" href={link("repair", { versions: sorted.join(" ") })}>
        Undo…
      </a>
      <button type="button" onClick={onClear}>
        Clear
      </button>
    </div>
  );
}

export function CommitList({ address, ...known }: Known & { address: Address }) {
  const table = useTable();
  const [chosen, setChosen] = useState<number[]>([]);
  const filters = Object.fromEntries(FILTERS.map((name) => [name, address.text(name)]));
  const isFiltered = Object.values(filters).some(Boolean);
  // `top` is the newest version of a later page. One more commit is asked for, to know if there is another page.
  const until = address.text("top") || throughItsSecond(address.text("until"));
  const commits = useRequest(
    "commits",
    { table: table.name, ...filters, until, limit: COMMITS_PER_PAGE + 1 },
    table.latest,
  );
  const namesOf = (indices: number[] = []) =>
    [...new Set([...new Set(indices)].map((index) => known.activity?.names[index] ?? ""))].filter(Boolean);
  const next = commits.value?.[COMMITS_PER_PAGE];

  return (
    <>
      <section class="box" aria-labelledby="commits">
        <div class="box-head">
          <h2 id="commits">Commits</h2>
        </div>
        <AddressForm label="Filter the commits" resets={{ top: undefined }}>
          <Field label="Text" {...setting(address, "text")} example="message or condition" size="wide" />
          <Field label="User" {...setting(address, "user")} choices={namesOf(known.activity?.users)} />
          <Field
            label="Operation"
            {...setting(address, "operation")}
            choices={namesOf(known.activity?.operations)}
          />
          <Field label="Since" {...setting(address, "since")} example="2 days ago" />
          <Field label="Until" {...setting(address, "until")} example="yesterday" />
          <button type="submit">Filter</button>
          {isFiltered && (
            <a
              class="button"
              href={address.with(Object.fromEntries([...FILTERS, "top"].map((name) => [name, ""])))}
            >
              Clear
            </a>
          )}
        </AddressForm>
        <Answered request={commits} doing="Reading the commits" quiet>
          {(page) =>
            page.length === 0 ? (
              <Empty>No commit matches.</Empty>
            ) : (
              <ul class="items">
                {page.slice(0, COMMITS_PER_PAGE).map((commit) => (
                  <CommitRow
                    key={commit.version}
                    commit={commit}
                    isChosen={chosen.includes(commit.version)}
                    onToggle={() => setChosen(toggled(chosen, commit.version))}
                    {...known}
                  />
                ))}
              </ul>
            )
          }
        </Answered>
      </section>
      {(next || address.flag("top")) && (
        <nav class="pager" aria-label="Pages">
          {address.flag("top") && (
            <a class="button" href={address.with({ top: undefined })}>
              Newest
            </a>
          )}
          {next && (
            <a class="button" href={address.with({ top: next.version })}>
              Older
            </a>
          )}
        </nav>
      )}
      {chosen.length > 0 && <ChosenBar chosen={chosen} onClear={() => setChosen([])} />}
    </>
  );
}
