import { FieldChanges } from "../shared/diff_cells";
import type { DiffColumn, DiffRow } from "../shared/diff_data";
import { grouped, plural } from "../shared/format";
import { Text, Value } from "../shared/text";
import { Byline, titleOf } from "./commits";
import { useTable, type ViewProps } from "./contexts";
import { AddressForm, Field, setting } from "./controls";
import { KeyChoice } from "./key_choice";
import type { RowHistory } from "./routes";
import { Answered, Empty } from "./status";
import { useRequest } from "./use_request";

const VERBS = { insert: ["Inserted", "good"], update: ["Updated", "warm"], delete: ["Deleted", "bad"] };
const MOST_UNFOLDED_COLUMNS = 8;

function Cells({ row, columns }: { row: DiffRow; columns: DiffColumn[] }) {
  const isShown = (i: number) => row.kind !== "update" || columns[i]?.key || row.changes[i];
  const cells = (
    <dl class="values">
      {columns.map(({ name }, i) => {
        const changes = row.changes[i];
        return (
          isShown(i) && (
            <div key={name}>
              <dt>
                <Text value={name} />
              </dt>
              <dd>{changes ? <FieldChanges changes={changes} /> : <Value cell={row.cells[i] ?? null} />}</dd>
            </div>
          )
        );
      })}
    </dl>
  );
  if (row.kind === "update" || columns.length <= MOST_UNFOLDED_COLUMNS) return cells;
  return (
    <details>
      <summary>Its {columns.length} values</summary>
      {cells}
    </details>
  );
}

function Events({ history: { columns, events, total } }: { history: RowHistory }) {
  const { link } = useTable();
  return (
    <section class="box" aria-labelledby="events">
      <div class="box-head">
        <h3 id="events">
          {total > events.length && `The last ${grouped(events.length)} of `}
          {plural(total, "change")}, newest first
        </h3>
      </div>
      {total === 0 && <Empty>No change to such a row was found.</Empty>}
      <ul class="items">
        {events.map(({ commit, row }, i) => (
          <li key={`${commit.version} ${i}`} class="event">
            <div class="bar">
              <span class={`chip ${VERBS[row.kind][1]}`}>{VERBS[row.kind][0]}</span>
              <a class="title clamped" href={link("commit", { version: commit.version })}>
                <Text value={titleOf(commit)} />
              </a>
              <span class="grow">
                <Byline commit={commit} />
              </span>
              {row.where && commit.version > 0 && (
                <a class="button" href={link("repair", { versions: commit.version, where: row.where })}>
                  Undo for this row…
                </a>
              )}
              <span class="version-number">v{commit.version}</span>
            </div>
            <Cells row={row} columns={columns} />
          </li>
        ))}
      </ul>
    </section>
  );
}

export function RowView({ address }: ViewProps) {
  const { subject, key, latest } = useTable();
  const where = address.text("where");
  const history = useRequest("row", where && key.length > 0 ? { ...subject, where } : null, latest);
  return (
    <>
      <div class="diff-settings">
        <h2>The history of a row</h2>
        <KeyChoice />
        <AddressForm label="Choose the rows">
          <Field label="Rows that ever matched" {...setting(address, "where")} size="wide" code required />
          <button type="submit">Follow</button>
        </AddressForm>
      </div>
      <Answered request={history} doing="Following the row" quiet>
        {(value) => <Events history={value} />}
      </Answered>
    </>
  );
}
