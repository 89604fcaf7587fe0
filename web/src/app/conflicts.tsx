import type { ComponentChildren } from "preact";
import { grouped, plural } from "../shared/format";
import { Text, Value } from "../shared/text";
import type { GridData } from "./routes";

interface ConflictsProps {
  count: number;
  /** The key's columns, then a version and a description. */
  rows: GridData;
  /** Says what a conflict is here, and what can be done about it. */
  children: ComponentChildren;
}

export function Conflicts({ count, rows, children }: ConflictsProps) {
  const key = rows.columns.slice(0, -2);
  return (
    <section class="box conflicts" aria-labelledby="conflicts">
      <div class="box-head">
        <h3 id="conflicts">{plural(count, "conflict")}</h3>
        {rows.more && (
          <span class="faint">
            These are the first {grouped(rows.rows.length)}; the command's <code>--conflicts FILE</code>{" "}
            writes them all.
          </span>
        )}
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it. */}
      <ul class="items" tabIndex={0} aria-label="Rows in conflict">
        {rows.rows.map((cells, row) => (
          <li key={row}>
            {key.map(({ name }, i) => (
              <span key={name}>
                <span class="faint">
                  <Text value={name} />
                </span>{" "}
                <strong>
                  <Value cell={cells[i] ?? null} />
                </strong>
              </span>
            ))}
            <span>
              <Value cell={cells.at(-1) ?? null} />
            </span>
          </li>
        ))}
      </ul>
      <div class="box-body">{children}</div>
    </section>
  );
}
