// The one view of a diff, for the application and the report. It holds a page of rows at a time.
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { layOutColumns } from "./diff_columns";
import {
  type ChangeKind,
  changedRows,
  type DiffFilter,
  type DiffPage,
  type DiffPlace,
  type DiffSource,
  type DiffSummary,
} from "./diff_data";
import { DiffGrid, DiffRecords, type RowActions, toggled } from "./diff_rows";
import { grouped, plural } from "./format";
import { useNarrowScreen, usePrinting } from "./media";
import { Text } from "./text";
import "./diff.css";

const PAGE_ROWS = 100;

export interface DiffViewProps extends RowActions {
  /** A new object is a new diff, whose rows are fetched again. */
  source: DiffSource;
  place: DiffPlace;
  onPlace: (place: DiffPlace) => void;
  schemaChanges?: string[];
  renderError?: (error: unknown) => ComponentChildren;
  /** Shown just above the rows. */
  children?: ComponentChildren;
}

interface Fetched {
  source: DiffSource;
  /** The last page that came, which stays until the next is there. */
  page?: DiffPage;
  offset: number;
  failure?: { error: unknown };
  busy: boolean;
}

function usePage(source: DiffSource, { kind, column, page = 0 }: DiffPlace): Fetched {
  const nothing = { source, offset: 0, busy: true };
  const [fetched, setFetched] = useState<Fetched>(nothing);
  useLayoutEffect(() => {
    const request = new AbortController();
    const offset = page * PAGE_ROWS;
    const finish = (outcome: Partial<Fetched>) => {
      if (!request.signal.aborted) setFetched({ source, offset, busy: false, ...outcome });
    };
    setFetched((last) => ({ ...last, busy: true }));
    source.rows({ kind, column }, offset, PAGE_ROWS, request.signal).then(
      (rows) => finish({ page: rows }),
      (error: unknown) => finish({ failure: { error } }),
    );
    return () => request.abort();
  }, [source, kind, column, page]);
  return fetched.source === source ? fetched : nothing;
}

interface CountsProps extends RowActions {
  summary: DiffSummary;
  filter: DiffFilter;
  onFilter: (filter: DiffFilter) => void;
}

function Totals({ summary, filter, onFilter }: CountsProps): VNode {
  const total = (kind: ChangeKind, count: number, style: string, label: string) => (
    <button
      type="button"
      disabled={count === 0}
      aria-pressed={filter.kind === kind}
      onClick={() => onFilter(filter.kind === kind ? {} : { kind })}
    >
      <b class={style}>{grouped(count)}</b> {label}
    </button>
  );
  return (
    <div class="bar diff-totals">
      {total("insert", summary.inserts, "plus", "inserted")}
      {summary.columns.some(({ key }) => key) && total("update", summary.updates, "tilde", "updated")}
      {total("delete", summary.deletes, "minus", "deleted")}
    </div>
  );
}

function ColumnCounts({ summary, filter, onFilter, selection, onSelection }: CountsProps): VNode | null {
  const changed = summary.columns
    .filter((column) => column.changed > 0)
    .sort((a, b) => b.changed - a.changed);
  if (changed.length === 0) return null;
  return (
    <div class="bar diff-columns">
      <span class="faint">Updates by column</span>
      {changed.map(({ name, changed }) => (
        <span key={name} class="column-count">
          {selection && onSelection && (
            <input
              type="checkbox"
              aria-label={`Choose the column ${name}`}
              checked={selection.columns.includes(name)}
              onChange={() => onSelection({ ...selection, columns: toggled(selection.columns, name) })}
            />
          )}
          <button
            type="button"
            aria-pressed={filter.column === name}
            onClick={() => onFilter(filter.column === name ? {} : { column: name })}
          >
            <Text value={name} /> <b class="tilde">{grouped(changed)}</b>
          </button>
        </span>
      ))}
    </div>
  );
}

function Pager({
  page,
  total,
  onPage,
}: {
  page: number;
  total: number;
  onPage: (page: number) => void;
}): VNode | null {
  const last = Math.max(Math.ceil(total / PAGE_ROWS) - 1, 0);
  if (last === 0 && page === 0) return null;
  const goTo = (wanted: number) => onPage(Math.max(0, Math.min(Math.trunc(wanted) || 0, last)));
  return (
    <nav class="bar diff-pager no-print" aria-label="Pages of changed rows">
      <button type="button" disabled={page === 0} onClick={() => goTo(0)}>
        First
      </button>
      <button type="button" disabled={page === 0} onClick={() => goTo(page - 1)}>
        Previous
      </button>
      <label>
        Page{" "}
        <input
          type="number"
          min={1}
          max={last + 1}
          value={page + 1}
          onChange={(event) => goTo(event.currentTarget.valueAsNumber - 1)}
        />{" "}
        of {grouped(last + 1)}
      </label>
      <button type="button" disabled={page >= last} onClick={() => goTo(page + 1)}>
        Next
      </button>
      <button type="button" disabled={page >= last} onClick={() => goTo(last)}>
        Last
      </button>
    </nav>
  );
}

function rangeText(offset: number, shown: number, total: number): string {
  if (shown === total) return plural(total, "row");
  if (shown === 0) return `No rows on this page, of ${grouped(total)}`;
  return `Rows ${grouped(offset + 1)} to ${grouped(offset + shown)} of ${grouped(total)}`;
}

function Rows({ source, place, onPlace, renderError, ...actions }: DiffViewProps): VNode {
  const fetched = usePage(source, place);
  const narrow = useNarrowScreen();
  const printing = usePrinting();
  const top = useRef<HTMLDivElement>(null);
  if (fetched.failure) {
    const { error } = fetched.failure;
    return (
      <div>
        {renderError?.(error) ?? (
          <p class="error" role="alert">
            {String(error)}
          </p>
        )}
      </div>
    );
  }
  if (!fetched.page)
    return (
      <p class="faint" role="status">
        Loading the rows…
      </p>
    );

  const everything = printing ? source.all : undefined;
  const { rows, total } = everything ? { rows: everything, total: everything.length } : fetched.page;
  const layout = layOutColumns(source.summary.columns, rows, place.column);
  const folded = layout.others.length - layout.unfolded;
  const shared = { rows, layout, allColumns: place.allColumns ?? false, actions };
  const turnTo = (page: number) => {
    onPlace({ ...place, page: page || undefined });
    top.current?.scrollIntoView({ block: "nearest" });
  };
  return (
    <div class="diff-rows" aria-busy={fetched.busy}>
      <div class="bar" ref={top}>
        <span class="faint grow" role="status">
          {rangeText(fetched.offset, rows.length, total)}
        </span>
        {(folded > 0 || narrow) && (
          <button
            type="button"
            class="no-print"
            onClick={() => onPlace({ ...place, allColumns: !place.allColumns || undefined })}
          >
            {place.allColumns
              ? "Fold unchanged columns"
              : `Show all ${plural(source.summary.columns.length, "column")}`}
          </button>
        )}
      </div>
      {narrow || printing ? (
        <DiffRecords {...shared} wholeRows={printing} />
      ) : (
        <DiffGrid key={`${place.kind} ${place.column} ${fetched.offset}`} {...shared} />
      )}
      <Pager page={place.page ?? 0} total={total} onPage={turnTo} />
    </div>
  );
}

export function DiffView(props: DiffViewProps): VNode {
  const { source, place, onPlace, schemaChanges = [], selection, onSelection, children } = props;
  const { summary } = source;
  const onFilter = (filter: DiffFilter) => onPlace({ ...filter, allColumns: place.allColumns });
  const counts = { summary, filter: place, onFilter, selection, onSelection };
  const lacksKey = !summary.columns.some(({ key }) => key);
  return (
    <div class="diff">
      <Totals {...counts} />
      <ColumnCounts {...counts} />
      {schemaChanges.length > 0 && (
        <ul class="diff-schema" aria-label="Changes of the schema and the properties">
          {schemaChanges.map((change) => (
            <li key={change}>
              <Text value={change} code />
            </li>
          ))}
        </ul>
      )}
      {lacksKey && summary.inserts > 0 && summary.deletes > 0 && (
        <p class="faint">With no key, an updated row shows as a delete and an insert.</p>
      )}
      {children}
      {changedRows(summary) > 0 ? <Rows {...props} /> : <p>No rows differ.</p>}
    </div>
  );
}
