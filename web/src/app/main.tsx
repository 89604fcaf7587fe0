import "../shared/theme.css";
import "./frame.css";
import "./controls.css";
import "./lists.css";
import { type FunctionComponent, render } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { Text } from "../shared/text";
import { ThemeToggle } from "../shared/theme";
import { type Address, linkTo, useAddress } from "./address";
import { BranchesView, BranchView } from "./branch_views";
import { CommitView } from "./commit_view";
import { CompareView } from "./compare_view";
import { LakeContext, type ViewProps } from "./contexts";
import { RowsView } from "./data_view";
import { HistoryView } from "./history_view";
import { LakeView } from "./lake_view";
import { RepairView } from "./repair_view";
import type { Lake } from "./routes";
import { RowView } from "./row_view";
import { SqlView } from "./sql_view";
import { Answered, FailureBox } from "./status";
import { TableFrame } from "./table_frame";
import { showTimesIn } from "./time";
import { useRequest } from "./use_request";

/** Each view of a table, and the tab that it lies under. */
const TABLE_VIEWS = new Map<string, [FunctionComponent<ViewProps>, string]>([
  ["", [HistoryView, "history"]],
  ["history", [HistoryView, "history"]],
  ["commit", [CommitView, "history"]],
  ["row", [RowView, "data"]],
  ["compare", [CompareView, "compare"]],
  ["data", [RowsView, "data"]],
  ["sql", [SqlView, "sql"]],
  ["branches", [BranchesView, "branches"]],
  ["branch", [BranchView, "branches"]],
  ["repair", [RepairView, "repair"]],
]);

function Content({ lake, address }: { lake: Lake; address: Address }) {
  const only = lake.tables.length === 1 && lake.failures.length === 0 ? lake.tables[0] : undefined;
  const name = address.text("table") || only?.name;
  if (!name && address.view === "") return <LakeView address={address} />;
  if (!name && address.view === "sql") {
    return (
      <>
        <h1>SQL</h1>
        <SqlView address={address} />
      </>
    );
  }
  const table = lake.tables.find((table) => table.name === name);
  const [View, tab] = TABLE_VIEWS.get(address.view) ?? [];
  if (!table || !View || !tab) {
    const message = name && !table ? `${name} is not among the tables` : "there is no such view";
    return (
      <>
        <h1>Not found</h1>
        <FailureBox failure={{ message, hint: `this server was started on \`${lake.pattern}\`` }} />
      </>
    );
  }
  return (
    <TableFrame key={table.name} table={table} tab={tab} address={address}>
      <View key={address.view} address={address} />
    </TableFrame>
  );
}

function App() {
  const address = useAddress();
  const request = useRequest("tables", {});
  const lake = request.value;
  const main = useRef<HTMLElement>(null);
  const place = [address.view, address.text("version") || address.text("branch"), address.text("table")];
  const title = [place.filter(Boolean).join(" "), "upriver"].filter(Boolean).join(" · ");

  // A new view starts at its top, for the eye and for the keyboard.
  useEffect(() => {
    const isFirst = document.title === "upriver" && title === "upriver";
    document.title = title;
    if (isFirst) return;
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [title]);

  if (lake) showTimesIn(lake.zone);
  return (
    <>
      <header class="top">
        <nav aria-label="Lake" class="bar grow">
          <a class="brand" href={linkTo("")}>
            <img src="/icon.svg" alt="" width="22" height="22" /> upriver
          </a>
          {lake && lake.tables.length !== 1 && (
            <>
              <a href={linkTo("")}>Tables</a>
              <a href={linkTo("sql")}>SQL</a>
            </>
          )}
        </nav>
        {lake?.branch && (
          <span class="chip">
            On the branch <Text value={lake.branch} />
          </span>
        )}
        {lake && (
          <span class={`chip ${lake.allowChanges ? "warm" : ""}`}>
            {lake.allowChanges ? "Changes allowed" : "Read-only"}
          </span>
        )}
        <ThemeToggle />
      </header>
      <main ref={main} tabIndex={-1}>
        {!lake && <h1 class="sr-only">upriver</h1>}
        <Answered request={request} doing="Finding the tables">
          {(lake) => (
            <LakeContext.Provider value={lake}>
              <Content lake={lake} address={address} />
            </LakeContext.Provider>
          )}
        </Answered>
      </main>
    </>
  );
}

render(<App />, document.body);
