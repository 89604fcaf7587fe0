import "../shared/theme.css";
import { render, type VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { readableTime } from "../shared/commit";
import { changedRows, type DiffPlace, localSource } from "../shared/diff_data";
import { DiffView } from "../shared/diff_view";
import { grouped, plural } from "../shared/format";
import { Text } from "../shared/text";
import { ThemeToggle } from "../shared/theme";
import type { VersionRange } from "../shared/timeline_data";
import { CommitList, ComparedCommits } from "./commits";
import { History } from "./history";
import type { ReportData } from "./report_data";
import "./report.css";

function Changes({ data: { from, to, summary, rows, schemaChanges } }: { data: ReportData }): VNode {
  const source = useMemo(() => localSource(summary, rows), [summary, rows]);
  const [place, setPlace] = useState<DiffPlace>({});
  const total = changedRows(summary);
  const held = rows.reduce((sum, { count }) => sum + count, 0);
  return (
    <section class="card" aria-labelledby="changes">
      <h2 id="changes">
        What changed from version {from} to {to}
      </h2>
      <DiffView source={source} place={place} onPlace={setPlace} schemaChanges={schemaChanges}>
        {held < total && (
          <p class="notice">
            This report holds {grouped(held)} of the {grouped(total)} changed rows: some of each kind of
            change, in each column. <code>upriver diff</code> gives all.
          </p>
        )}
      </DiffView>
    </section>
  );
}

function Report({ data }: { data: ReportData }): VNode {
  const [zoom, setZoom] = useState<VersionRange>();
  return (
    <>
      <header>
        <div class="bar">
          <h1 class="grow">
            <Text value={data.name} />
          </h1>
          <ThemeToggle />
        </div>
        <p class="faint">
          Versions {data.from} to {data.to} of <Text value={data.location} code />
        </p>
        <a class="no-print" href="#changes">
          {plural(changedRows(data.summary), "changed row")}
        </a>
      </header>
      <main>
        <ComparedCommits data={data} />
        <History data={data} zoom={zoom} onZoom={setZoom} />
        <Changes data={data} />
        <CommitList data={data} zoom={zoom} />
      </main>
      <footer class="faint">
        Made by upriver {data.madeBy} at {readableTime(data.made)}. A commit's rows and bytes come from the
        log, so a restore, an overwrite, or a writer that does not say what it copied counts whole files. The
        comparison of the two versions is exact.
      </footer>
    </>
  );
}

const data: ReportData = JSON.parse(document.getElementById("data")?.textContent ?? "");
document.title = `${data.name}: version ${data.from} to ${data.to}`;
render(<Report data={data} />, document.body.appendChild(document.createElement("div")));
