import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { Text } from "../shared/text";
import { type Address, linkTo, type Settings } from "./address";
import { type OpenTable, TableContext } from "./contexts";
import type { LakeTable, TableVersion } from "./routes";
import { FailureBox, Working } from "./status";
import { chosenKeys } from "./table_links";
import { useLatest } from "./use_latest";
import { useRequest } from "./use_request";

const TABS = {
  history: "History",
  compare: "Compare",
  data: "Data",
  sql: "SQL",
  branches: "Branches",
  repair: "Repair",
};

interface TableFrameProps {
  table: LakeTable;
  tab: string;
  address: Address;
  children: ComponentChildren;
}

/** The heading and tabs of one table. It follows the table's latest version for the view inside it. */
export function TableFrame({ table, tab, address, children }: TableFrameProps) {
  const [wakeUp, setWakeUp] = useState(0);
  const { value: latest, error } = useLatest([table.name], { wakeUp }).get(table.name) ?? {};
  // A table whose latest version cannot be read still has a history, so this one's failure is left to the views.
  const described = useRequest("table", latest === undefined ? null : { table: table.name }, latest);
  const definition: TableVersion | undefined = described.value;

  // A version can only go down if another table has taken this one's place, and then the view starts afresh.
  const seen = useRef({ latest: -1, replacements: 0 });
  if (latest !== undefined) {
    seen.current = { latest, replacements: seen.current.replacements + Number(latest < seen.current.latest) };
  }

  const chosen = address.list("key");
  chosenKeys.set(table.name, chosen);
  const link = (view: string, settings?: Settings) =>
    linkTo(view, { table: table.name, key: chosen, ...settings });
  const open: OpenTable | null =
    latest === undefined
      ? null
      : {
          ...table,
          latest,
          columns: definition?.columns,
          key: chosen.length > 0 ? chosen : (definition?.key ?? []),
          subject: { table: table.name, key: chosen },
          link,
          refresh: () => setWakeUp((count) => count + 1),
        };

  return (
    <>
      <div class="table-title">
        <h1>
          <Text value={table.name} />
        </h1>
        {latest !== undefined && (
          <span class="chip" role="status">
            Latest version {latest}
          </span>
        )}
        <span class="location faint" title={table.location}>
          <Text value={table.location} />
        </span>
      </div>
      <nav class="tabs" aria-label="Table">
        {Object.entries(TABS).map(([view, label]) => (
          <a key={view} href={link(view)} aria-current={view === tab ? "page" : undefined}>
            {label}
          </a>
        ))}
      </nav>
      {error && <FailureBox failure={error} />}
      {!open && !error && <Working doing="Opening the table" />}
      {open && (
        <TableContext.Provider key={seen.current.replacements} value={open}>
          {children}
        </TableContext.Provider>
      )}
    </>
  );
}
