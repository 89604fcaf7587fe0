import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { grouped, plural } from "../shared/format";
import type { Address } from "./address";
import type { Failure, GridData } from "./routes";
import { download, failureOf } from "./server";
import { Empty, FailureBox } from "./status";

const FORMATS = { csv: "CSV", jsonl: "JSON Lines", parquet: "Parquet" };
const FEW_ROWS = 1000;
const MANY_ROWS = 10_000;

/** How many rows of a result the address asks for. */
export const limitOf = (address: Address): number => (address.flag("many") ? MANY_ROWS : FEW_ROWS);

interface QueryResultProps {
  address: Address;
  sql: string;
  data: GridData;
  children: ComponentChildren;
}

/** What goes around the grid of a query: how much of the result it holds, and the downloads of all of it. */
export function QueryResult({ address, sql, data, children }: QueryResultProps) {
  const [failure, setFailure] = useState<Failure>();
  const save = (format: string) =>
    download(sql, format).then(
      () => setFailure(undefined),
      (error) => setFailure(failureOf(error)),
    );
  if (data.columns.length === 0) return <Empty>Done. That statement has no result.</Empty>;
  return (
    <>
      <div class="bar actions">
        <span class="grow">
          <strong role="status">
            {data.more ? `The first ${grouped(data.rows.length)} rows` : plural(data.rows.length, "row")}
          </strong>{" "}
          {data.more && data.rows.length === FEW_ROWS && !address.flag("many") && (
            <a href={address.with({ many: true })}>Show more</a>
          )}
        </span>
        <div class="bar">
          <span class="faint">Download all:</span>
          {Object.entries(FORMATS).map(([format, label]) => (
            <button key={format} type="button" onClick={() => save(format)}>
              {label}
            </button>
          ))}
        </div>
      </div>
      {failure && <FailureBox failure={failure} />}
      {children}
    </>
  );
}
