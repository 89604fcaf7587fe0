import { type DiffColumn, type DiffRow, textOf } from "./diff_data";

/** Unchanged columns are shown, for context, until there are this many beside the key. */
const FEWEST_SHOWN = 6;

export interface PlacedColumn extends DiffColumn {
  /** Among a row's cells. */
  index: number;
}

export interface ColumnLayout {
  /** What names a row, and so stays in view: the key, or else the first column. */
  pinned: PlacedColumn[];
  /** The others, with those that changed first. */
  others: PlacedColumn[];
  /** How many of the others are shown until the reader asks for all. */
  unfolded: number;
}

/**
 * With no key an update is a delete and an insert, which are neighbours if they start alike. Folding the columns
 * in which those differ would make them look the same.
 */
function differingBetweenNeighbours(rows: DiffRow[]): number[] {
  return rows.flatMap((row, i) => {
    const next = rows[i + 1];
    if (!next || next.kind === row.kind || textOf(next.cells[0] ?? null) !== textOf(row.cells[0] ?? null))
      return [];
    return [...row.cells.keys()].filter(
      (at) => JSON.stringify(row.cells[at]) !== JSON.stringify(next.cells[at]),
    );
  });
}

/** Orders the columns for these rows, with the one named `chosen` ahead of the other changed ones. */
export function layOutColumns(columns: DiffColumn[], rows: DiffRow[], chosen?: string): ColumnLayout {
  const placed = columns.map((column, index) => ({ ...column, index }));
  const keyColumns = placed.filter(({ key }) => key).length;
  const changed = new Set(
    keyColumns > 0
      ? rows.flatMap((row) => Object.keys(row.changes).map(Number))
      : differingBetweenNeighbours(rows),
  );
  const rank = ({ name, index }: PlacedColumn) => (name === chosen ? 2 : Number(changed.has(index)));
  const pinned = placed.slice(0, Math.max(keyColumns, 1));
  const others = placed.slice(pinned.length).sort((a, b) => rank(b) - rank(a));
  const unfolded = Math.max(others.filter((column) => rank(column) > 0).length, FEWEST_SHOWN);
  return { pinned, others, unfolded: Math.min(unfolded, others.length) };
}
