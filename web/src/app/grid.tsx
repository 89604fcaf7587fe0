import { elementScroll, observeElementOffset, observeElementRect, Virtualizer } from "@tanstack/virtual-core";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Cell } from "../shared/diff_data";
import { Text, Value } from "../shared/text";
import type { GridData } from "./routes";
import "./grid.css";

const ROW_HEIGHT = 32;

/** In characters, going by the first rows. Widths that followed the rows in view would jump while scrolling. */
function widthsOf({ columns, rows }: GridData): number[] {
  const lengthOf = (cell: Cell | undefined) =>
    (typeof cell === "string" ? cell : (cell?.text ?? "NULL")).length;
  return columns.map(({ name }, i) => {
    const longest = Math.max(name.length + 2, ...rows.slice(0, 200).map((row) => lengthOf(row[i])));
    return Math.min(longest, 44) + 4;
  });
}

/** Which rows of a scrolling element must be drawn. */
function useVisibleRows(count: number) {
  const scroller = useRef<HTMLElement>(null);
  const [visible, setVisible] = useState<number[]>([]);
  useLayoutEffect(() => {
    const virtualizer = new Virtualizer<HTMLElement, HTMLElement>({
      count,
      getScrollElement: () => scroller.current,
      estimateSize: () => ROW_HEIGHT,
      overscan: 20,
      observeElementRect,
      observeElementOffset,
      scrollToFn: elementScroll,
      onChange: (changed) => setVisible(changed.getVirtualItems().map(({ index }) => index)),
    });
    const stop = virtualizer._didMount();
    virtualizer._willUpdate();
    setVisible(virtualizer.getVirtualItems().map(({ index }) => index));
    return stop;
  }, [count]);
  return { scroller, visible };
}

interface GridProps {
  label: string;
  data: GridData;
  sort?: { column: string; descending: boolean };
  onSort?(column: string): void;
  historyLink?(where: string): string;
}

function RowDialog({ data, index, historyLink, onClose }: GridProps & { index: number; onClose(): void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const where = data.wheres?.[index];
  return (
    <dialog ref={dialog} onClose={onClose} aria-labelledby="opened-row">
      <div class="bar">
        <h2 id="opened-row" class="grow">
          Row {index + 1}
        </h2>
        {where && historyLink && (
          <a class="button primary" href={historyLink(where)}>
            Its history
          </a>
        )}
        <button type="button" onClick={() => dialog.current?.close()}>
          Close
        </button>
      </div>
      <dl class="values">
        {data.columns.map(({ name }, i) => (
          <div key={`${i} ${name}`}>
            <dt>
              <Text value={name} />
            </dt>
            <dd>
              <Value cell={data.rows[index]?.[i] ?? null} />
            </dd>
          </div>
        ))}
      </dl>
    </dialog>
  );
}

/** A result as a table that draws only the rows in view. A row's number opens all of it. */
export function Grid(props: GridProps) {
  const { label, data, sort, onSort } = props;
  const { scroller, visible } = useVisibleRows(data.rows.length);
  const [opened, setOpened] = useState<number>();
  const widths = useMemo(() => [8, ...widthsOf(data)], [data]);
  const above = visible[0] ?? 0;
  const below = data.rows.length - above - visible.length;
  const order = sort?.descending ? "descending" : "ascending";
  const margins = { paddingTop: `${above * ROW_HEIGHT}px`, paddingBottom: `${below * ROW_HEIGHT}px` };

  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it. */}
      <section class="result-grid" ref={scroller} tabIndex={0} aria-label={label}>
        <div style={margins}>
          <table
            aria-rowcount={data.rows.length + 1}
            style={{ width: `${widths.reduce((a, b) => a + b)}ch` }}
          >
            <colgroup>
              {widths.map((width, i) => (
                <col key={`${i} ${width}`} style={{ width: `${width}ch` }} />
              ))}
            </colgroup>
            <thead>
              <tr aria-rowindex={1}>
                <th scope="col">
                  <span class="sr-only">Row</span>
                </th>
                {data.columns.map(({ name, numeric }, i) => (
                  <th
                    key={`${i} ${name}`}
                    scope="col"
                    class={numeric ? "number" : ""}
                    aria-sort={sort?.column === name ? order : undefined}
                  >
                    {onSort ? (
                      <button type="button" onClick={() => onSort(name)}>
                        <Text value={name} />
                      </button>
                    ) : (
                      <Text value={name} />
                    )}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {visible.map((index) => (
                <tr key={index} aria-rowindex={index + 2}>
                  <th scope="row">
                    <button
                      type="button"
                      aria-label={`Open row ${index + 1}`}
                      onClick={() => setOpened(index)}
                    >
                      {index + 1}
                    </button>
                  </th>
                  {data.rows[index]?.map((cell, i) => (
                    <td key={`${index} ${i}`} class={data.columns[i]?.numeric ? "number" : ""}>
                      <Value cell={cell} />
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      </section>
      {opened !== undefined && <RowDialog {...props} index={opened} onClose={() => setOpened(undefined)} />}
    </>
  );
}
