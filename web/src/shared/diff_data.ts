// What the diff view shows. src/render/diff_json.cc and cell_json.cc write it.

/** Part of a long text, with the number of bytes left out on each side. */
export interface Excerpt {
  text: string;
  cutBefore: number;
  cutAfter: number;
}

export type Cell = null | string | Excerpt;

export type ChangeKind = "insert" | "update" | "delete";

export interface DiffColumn {
  name: string;
  type: string;
  key: boolean;
  numeric: boolean;
  /** How many updates changed it. */
  changed: number;
}

export interface DiffSummary {
  columns: DiffColumn[];
  inserts: number;
  updates: number;
  deletes: number;
}

export interface FieldChange {
  /** Empty for the whole cell, or a place in a nested value, such as ".city" or "[2]". */
  path: string;
  before: Cell;
  after: Cell;
  /** The two also differ beyond their excerpts. */
  partial?: true;
}

export interface DiffRow {
  kind: ChangeKind;
  /** Of equal inserts or deletes. */
  count: number;
  /** The row afterwards, or the row that was deleted. */
  cells: Cell[];
  /** Of an update, by the index of the column. */
  changes: Record<number, FieldChange[]>;
  /** Spark SQL that picks the row by its key. */
  where?: string;
}

export interface DiffFilter {
  kind?: ChangeKind;
  /** Only the updates that changed this column. */
  column?: string;
}

/** Where in a diff the reader is. */
export interface DiffPlace extends DiffFilter {
  /** From zero. */
  page?: number;
  allColumns?: boolean;
}

export interface DiffPage {
  rows: DiffRow[];
  /** How many rows match the filter. */
  total: number;
}

export interface DiffSource {
  summary: DiffSummary;
  rows(filter: DiffFilter, offset: number, limit: number, signal: AbortSignal): Promise<DiffPage>;
  /** Every row, if they are all at hand. They are then all printed, and not just a page of them. */
  all?: DiffRow[];
}

/** What to repair: rows by their `where`, and columns by name. */
export interface DiffSelection {
  rows: string[];
  columns: string[];
}

export function textOf(cell: Cell): string {
  return typeof cell === "string" ? cell : (cell?.text ?? "");
}

export function changedRows({ inserts, updates, deletes }: DiffSummary): number {
  return inserts + updates + deletes;
}

export function localSource(summary: DiffSummary, all: DiffRow[]): DiffSource {
  return {
    summary,
    all,
    async rows({ kind, column }, offset, limit) {
      const index = summary.columns.findIndex(({ name }) => name === column);
      const matching = all.filter(
        (row) => (!kind || row.kind === kind) && (column === undefined || index in row.changes),
      );
      return { rows: matching.slice(offset, offset + limit), total: matching.length };
    },
  };
}
