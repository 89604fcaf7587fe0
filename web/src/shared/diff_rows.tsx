// The two layouts of changed rows: a grid, and records for a phone or for paper.
import type { VNode } from "preact";
import { FieldChanges, isLong } from "./diff_cells";
import type { ColumnLayout, PlacedColumn } from "./diff_columns";
import { type DiffRow, type DiffSelection, textOf } from "./diff_data";
import { grouped } from "./format";
import { Text, Value } from "./text";

export interface RowActions {
  onHistory?: (row: DiffRow) => void;
  selection?: DiffSelection;
  onSelection?: (selection: DiffSelection) => void;
}

interface RowsProps {
  rows: DiffRow[];
  layout: ColumnLayout;
  allColumns: boolean;
  actions: RowActions;
}

const KIND_CLASSES = { insert: "plus", update: "tilde", delete: "minus" };

export function toggled(list: string[], item: string): string[] {
  return list.includes(item) ? list.filter((other) => other !== item) : [...list, item];
}

function CellOf({ row, column }: { row: DiffRow; column: PlacedColumn }): VNode {
  const changes = row.changes[column.index];
  return changes ? <FieldChanges changes={changes} /> : <Value cell={row.cells[column.index] ?? null} />;
}

function Kind({ row, actions: { selection, onSelection } }: { row: DiffRow; actions: RowActions }): VNode {
  const { where } = row;
  return (
    <span class={`kind ${KIND_CLASSES[row.kind]}`}>
      {selection && onSelection && where !== undefined && (
        <input
          type="checkbox"
          aria-label={`Choose the row where ${where}`}
          checked={selection.rows.includes(where)}
          onChange={() => onSelection({ ...selection, rows: toggled(selection.rows, where) })}
        />
      )}
      {row.kind}
      {row.count > 1 && ` × ${grouped(row.count)}`}
    </span>
  );
}

function HistoryButton({ row, actions: { onHistory } }: { row: DiffRow; actions: RowActions }): VNode | null {
  if (!onHistory || row.where === undefined) return null;
  return (
    <button
      type="button"
      class="history no-print"
      aria-label={`History of the row where ${row.where}`}
      onClick={() => onHistory(row)}
    >
      History
    </button>
  );
}

export function DiffGrid({ rows, layout, allColumns, actions }: RowsProps): VNode {
  const { pinned, others, unfolded } = layout;
  const shown = allColumns ? others : others.slice(0, unfolded);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: What scrolls must take the focus, for the arrow keys.
    <section class="diff-grid" aria-label="Changed rows" tabIndex={0}>
      <table>
        <thead>
          <tr>
            <th scope="col" class="pinned">
              <div class="row-name">
                <span class="kind">Change</span>
                {pinned.map(({ name, type }) => (
                  <span key={name} class="key" title={type}>
                    <Text value={name} />
                  </span>
                ))}
              </div>
            </th>
            {shown.map(({ name, type, numeric }) => (
              <th key={name} scope="col" class={numeric ? "number" : undefined} title={type}>
                <div class="cell">
                  <Text value={name} />
                </div>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, i) => (
            <tr key={i} class={row.kind}>
              <th scope="row" class="pinned">
                <div class="row-name">
                  <Kind row={row} actions={actions} />
                  {pinned.map((column) => (
                    <span key={column.name} class="key">
                      <CellOf row={row} column={column} />
                    </span>
                  ))}
                  <HistoryButton row={row} actions={actions} />
                </div>
              </th>
              {shown.map((column) => (
                <td key={column.name} class={column.numeric ? "number" : undefined}>
                  <div class="cell">
                    <CellOf row={row} column={column} />
                  </div>
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}

function takesALine(row: DiffRow, { index }: PlacedColumn): boolean {
  const changes = row.changes[index];
  if (!changes) return isLong(row.cells[index] ?? null);
  return changes.some(({ path, before, after }) => isLong(`${path} ${textOf(before)} → ${textOf(after)}`));
}

/** With `wholeRows`, an insert or a delete shows every cell, since every cell of it changed. */
export function DiffRecords({
  rows,
  layout,
  allColumns,
  wholeRows,
  actions,
}: RowsProps & { wholeRows: boolean }): VNode {
  const { pinned, others, unfolded } = layout;
  const columnsOf = (row: DiffRow) => {
    if (allColumns) return others;
    if (row.kind === "update") return others.filter(({ index }) => index in row.changes);
    return wholeRows ? others : others.slice(0, unfolded);
  };
  return (
    <ol class="diff-records" aria-label="Changed rows">
      {rows.map((row, i) => (
        <li key={i} class={row.kind}>
          <div class="bar row-name">
            <Kind row={row} actions={actions} />
            {pinned.map((column) => (
              <span key={column.name}>
                <span class="faint">
                  <Text value={column.name} />
                </span>{" "}
                <b>
                  <CellOf row={row} column={column} />
                </b>
              </span>
            ))}
            <HistoryButton row={row} actions={actions} />
          </div>
          <dl>
            {columnsOf(row).map((column) => (
              <div key={column.name} class={takesALine(row, column) ? "wide" : undefined}>
                <dt>
                  <Text value={column.name} />
                </dt>
                <dd>
                  <CellOf row={row} column={column} />
                </dd>
              </div>
            ))}
          </dl>
        </li>
      ))}
    </ol>
  );
}
