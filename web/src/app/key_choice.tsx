import { Text } from "../shared/text";
import { change } from "./address";
import { useTable } from "./contexts";
import { ColumnChoice } from "./controls";

const MOST_SUGGESTED = 3;

/** Lets the user name the columns that identify a row, and suggests some while the table has none. */
export function KeyChoice() {
  const { columns, key } = useTable();
  if (!columns) return null;
  const names = columns.map(({ name }) => name);
  const choose = (chosen: string[]) =>
    change({ key: chosen, page: undefined, column: undefined, kind: undefined });
  const likely = names.filter((name, i) => i === 0 || /(^|_)(id|key)$/i.test(name)).slice(0, MOST_SUGGESTED);
  return (
    <div class="key-choice">
      <ColumnChoice label="Key" none="none" columns={names} chosen={key} onChange={choose} />
      {key.length === 0 && (
        <p class="bar faint">
          Without a key, an update is a delete and an insert. What identifies a row?
          {likely.map((name) => (
            <button key={name} type="button" onClick={() => choose([name])}>
              Use <Text value={name} />
            </button>
          ))}
        </p>
      )}
    </div>
  );
}
