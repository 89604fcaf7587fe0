import { useContext, useRef } from "preact/hooks";
import { change } from "./address";
import { TableContext, useLake, type ViewProps } from "./contexts";
import { Grid } from "./grid";
import { limitOf, QueryResult } from "./query_result";
import { SqlEditor } from "./sql_editor";
import { Answered } from "./status";
import { useRequest } from "./use_request";

export function SqlView({ address }: ViewProps) {
  const { tables } = useLake();
  const table = useContext(TableContext);
  const example = (table ?? tables[0])?.sqlName ?? "orders";
  const sql = address.text("sql");
  const typed = useRef("");
  const result = useRequest("sql", sql ? { sql, limit: limitOf(address) } : null);
  const run = () => (typed.current === sql ? result.again() : change({ sql: typed.current, many: false }));

  return (
    <>
      <SqlEditor
        text={sql || `SELECT * FROM ${example}\nLIMIT 100`}
        names={[...tables.map(({ sqlName }) => sqlName), ...(table?.columns ?? []).map(({ name }) => name)]}
        onChange={(text) => {
          typed.current = text;
        }}
        onRun={run}
      />
      <div class="bar actions">
        <button type="button" class="primary" onClick={run}>
          Run
        </button>
        <span class="faint">
          Or Ctrl+Enter. This is Spark SQL, and only reads. For the past, follow a table with{" "}
          <code>VERSION AS OF 3</code> or <code>TIMESTAMP AS OF '2026-08-01'</code>.
        </span>
      </div>
      <Answered request={result} doing="Running the query">
        {(data) => (
          <QueryResult address={address} sql={sql} data={data}>
            <Grid label="Result" data={data} />
          </QueryResult>
        )}
      </Answered>
    </>
  );
}
