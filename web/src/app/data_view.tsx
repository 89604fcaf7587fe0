import { type Address, change } from "./address";
import { useTable, type ViewProps } from "./contexts";
import { AddressForm, Field, setting, submitEditsFirst, WhereField } from "./controls";
import { Grid } from "./grid";
import { limitOf, QueryResult } from "./query_result";
import type { TableVersion } from "./routes";
import { Answered } from "./status";
import { useRequest } from "./use_request";

const quotedName = (name: string) => `\`${name.replaceAll("`", "``")}\``;

function Rows({ address, shown }: { address: Address; shown: TableVersion }) {
  const table = useTable();
  const where = address.text("where");
  const sort = { column: address.text("sort"), descending: address.flag("descending") };
  const sql = [
    `SELECT * FROM ${table.sqlName} VERSION AS OF ${shown.version}`,
    where && `WHERE ${where}`,
    sort.column && `ORDER BY ${quotedName(sort.column)}${sort.descending ? " DESC" : ""}`,
  ]
    .filter(Boolean)
    .join("\n");
  const wanted = table.subject.key.length > 0 ? table.subject.key : shown.key;
  const key = wanted.every((name) => shown.columns.some((column) => column.name === name)) ? wanted : [];
  const rows = useRequest("sql", { sql, limit: limitOf(address), key });

  return (
    <>
      <div class="bar actions">
        <h2 class="grow">
          The rows of <a href={table.link("commit", { version: shown.version })}>version {shown.version}</a>
        </h2>
        {shown.version < table.latest && (
          <a class="button" href={address.with({ at: table.latest })}>
            Go to the latest
          </a>
        )}
        <a class="button" href={table.link("sql", { sql })} onClick={submitEditsFirst}>
          Edit as SQL
        </a>
      </div>
      <Answered request={rows} doing="Reading the rows">
        {(data) => (
          <QueryResult address={address} sql={sql} data={data}>
            <Grid
              label="Rows"
              data={data}
              sort={sort}
              onSort={(column) =>
                change({ sort: column, descending: column === sort.column && !sort.descending })
              }
              historyLink={(picked) => table.link("row", { where: picked })}
            />
          </QueryResult>
        )}
      </Answered>
    </>
  );
}

export function RowsView({ address }: ViewProps) {
  const table = useTable();
  const version = useRequest("table", { table: table.name, at: address.text("at") });
  return (
    <>
      <AddressForm label="Choose the rows">
        <Field label="As of" {...setting(address, "at")} example="a version, time or tag" />
        <WhereField address={address} />
        <button type="submit" class="primary">
          Show
        </button>
      </AddressForm>
      <Answered request={version} doing="Finding the version">
        {(shown) => <Rows address={address} shown={shown} />}
      </Answered>
    </>
  );
}
