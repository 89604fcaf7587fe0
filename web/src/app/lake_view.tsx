import { useState } from "preact/hooks";
import { grouped, plural } from "../shared/format";
import { Text } from "../shared/text";
import { adjust } from "./address";
import { Byline, titleOf } from "./commits";
import { useLake, type ViewProps } from "./contexts";
import { isOpen, SuspectList, suspectsOf } from "./findings";
import type { ActivityPart, Checked, Outcome, Reach, Recent } from "./routes";
import { Empty, FailureBox, Sentence, Working } from "./status";
import { linkToTable } from "./table_links";
import { Ago } from "./time";
import { useLatest } from "./use_latest";
import { useSurvey } from "./use_survey";

const TABLES_PER_PAGE = 30;

function Sparkline({ activity }: { activity: ActivityPart }) {
  const [slots, height] = [30, 28];
  const kinds = ["added", "changed", "removed"] as const;
  const totals = activity.added.map((_, i) => kinds.reduce((sum, kind) => sum + (activity[kind][i] ?? 0), 0));
  const scale = height / Math.max(...totals, 1);
  const bars = totals.flatMap((_, i) => {
    let top = height;
    return kinds.map((kind) => {
      const rows = activity[kind][i] ?? 0;
      const size = rows > 0 ? Math.max(rows * scale, 1.5) : 0;
      top -= size;
      const x = 4 * (slots - totals.length + i);
      return size > 0 && <rect key={`${kind}${i}`} class={kind} x={x} y={top} width="3" height={size} />;
    });
  });
  return (
    <svg class="sparkline" viewBox={`0 0 ${4 * slots} ${height + 1}`} role="img">
      <title>Rows changed by the last {plural(totals.length, "commit")}</title>
      <rect class="ground" y={height} width={4 * slots} height="1" />
      {bars}
    </svg>
  );
}

function ReachText({ reach }: { reach?: Outcome<Reach> }) {
  if (!reach?.value) return <span class="faint">{reach ? "Its reach is unknown" : "…"}</span>;
  const { oldest, bands } = reach.value;
  if (!oldest) return <span class="minus">No version can be read</span>;
  const hasGaps = bands.some(({ kind, last }) => kind === "unreadable" && last > oldest.version);
  return (
    <>
      Back to version {oldest.version}
      <div class="faint">
        <Ago instant={oldest.time} />
        {hasGaps && ", with gaps"}
      </div>
    </>
  );
}

function Verdict({ checked }: { checked?: Outcome<Checked> }) {
  if (!checked) return <span class="faint">…</span>;
  if (!checked.value) {
    return (
      <span class="chip" title={checked.error?.message}>
        Not checked
      </span>
    );
  }
  const open = checked.value.findings.filter(isOpen);
  if (open.length === 0) return <span class="faint">No findings</span>;
  const isEased = open.every(({ partlyUndoneBy }) => partlyUndoneBy !== undefined);
  return (
    <span class="chip warm">
      {plural(open.length, "finding")}
      {isEased && ", partly undone"}
    </span>
  );
}

interface TableRowProps {
  name: string;
  recent?: Outcome<Recent>;
  checked?: Outcome<Checked>;
  reach?: Outcome<Reach>;
}

function TableRow({ name, recent, checked, reach }: TableRowProps) {
  const commit = recent?.value?.commit;
  return (
    <li class="lake-row">
      <div class="name">
        <a class="title" href={linkToTable("history", { table: name })}>
          <Text value={name} />
        </a>
        <div class="one-line">
          {commit && (
            <>
              <a class="quiet" href={linkToTable("commit", { table: name, version: commit.version })}>
                <Text value={titleOf(commit)} />
              </a>{" "}
              <Byline commit={commit} />
            </>
          )}
          {!recent && <span class="faint">…</span>}
        </div>
        {recent?.error && (
          <div class="minus">
            <Sentence text={[recent.error.message, recent.error.hint].filter(Boolean).join("; ")} />
          </div>
        )}
      </div>
      <div>{recent?.value && <Sparkline activity={recent.value.activity} />}</div>
      <div>
        <ReachText reach={reach} />
      </div>
      <div>
        <Verdict checked={checked} />
      </div>
    </li>
  );
}

export function LakeView({ address }: ViewProps) {
  const lake = useLake();
  const [isStopped, setStopped] = useState(false);
  const all = lake.tables.map(({ name }) => name);
  const matching = all.filter((name) => name.toLowerCase().includes(address.text("find").toLowerCase()));
  const pages = Math.ceil(matching.length / TABLES_PER_PAGE);
  const page = Math.min(address.number("page") ?? 0, Math.max(pages - 1, 0));
  const shown = matching.slice(page * TABLES_PER_PAGE, (page + 1) * TABLES_PER_PAGE);

  const latest = useLatest(shown);
  const recents = useSurvey("recent", shown, latest);
  const reaches = useSurvey("reach", shown, latest);
  const checks = useSurvey("findings", isStopped ? [] : [...new Set([...shown, ...all])], latest);
  const suspects = [...checks]
    .flatMap(([table, { value }]) => suspectsOf(table, value?.findings ?? []))
    .filter(isOpen)
    .sort((a, b) => Date.parse(b.timestamp ?? "") - Date.parse(a.timestamp ?? ""));
  const unchecked = all.length - [...checks.values()].filter(({ value }) => value).length;
  const isChecking = !isStopped && checks.size < all.length;
  const lost = [...latest.values()].find(({ value, error }) => value !== undefined && error)?.error;

  return (
    <>
      <h1>{plural(all.length, "table")}</h1>
      {[...lake.failures, ...(lost ? [lost] : [])].map((failure) => (
        <FailureBox key={failure.message} failure={failure} />
      ))}
      <section class="box" aria-labelledby="findings">
        <div class="box-head">
          <h2 id="findings">What looks wrong</h2>
          <span class="faint">Judged from the logs, against each table's earlier commits</span>
        </div>
        <SuspectList suspects={suspects} link={linkToTable} namesTables />
        {isChecking && (
          <Working
            doing="Checking"
            progress={{ activity: "tables", done: checks.size, total: all.length }}
            onCancel={() => setStopped(true)}
          />
        )}
        {!isChecking && (suspects.length === 0 || unchecked > 0) && (
          <Empty>
            {suspects.length === 0 && "Nothing was found among the last 200 commits of each table. "}
            {unchecked > 0 && `Not checked: ${plural(unchecked, "table")}.`}
          </Empty>
        )}
      </section>
      <section class="box" aria-labelledby="tables">
        <div class="box-head">
          <h2 id="tables" class="grow">
            Tables
          </h2>
          <input
            type="search"
            aria-label="Find a table"
            placeholder="Find a table"
            value={address.text("find")}
            onInput={(event) => adjust({ find: event.currentTarget.value, page: undefined })}
          />
        </div>
        {shown.length === 0 && <Empty>No table has that in its name.</Empty>}
        <ul class="items">
          {shown.map((name) => (
            <TableRow
              key={name}
              name={name}
              recent={recents.get(name)}
              checked={checks.get(name)}
              reach={reaches.get(name)}
            />
          ))}
        </ul>
      </section>
      {pages > 1 && (
        <nav class="pager" aria-label="Pages">
          {page > 0 && (
            <a class="button" href={address.with({ page: page - 1 })}>
              Previous
            </a>
          )}
          <span class="faint">
            Page {page + 1} of {grouped(pages)}
          </span>
          {page + 1 < pages && (
            <a class="button" href={address.with({ page: page + 1 })}>
              Next
            </a>
          )}
        </nav>
      )}
    </>
  );
}
