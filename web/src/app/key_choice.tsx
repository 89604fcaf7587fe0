import { Text } from "../shared/text";
import { change } from "./address";
import { NO_PLACE } from "./changes";
import { useTable } from "./contexts";
import { ColumnChoice } from "./controls";

const MOST_SUGGESTED = 3;

type OnKey = (key: string[]) => void;

/** A button for each column that is likely to identify a row. */
export function KeySuggestions({ onKey, primary }: { onKey: OnKey; primary?: boolean }) {
  const names = useTable().columns?.map(({ name }) => name) ?? [];
  const likely = names.filter((name, i) => i === 0 || /(^|_)(id|key)$/i.test(name)).slice(0, MOST_SUGGESTED);
  return likely.map((name) => (
    <button key={name} type="button" class={primary ? "primary" : ""} onClick={() => onKey([name])}>
      Use <Text value={name} />
    </button>
  ));
}

interface KeyChoiceProps {
  onKey?: OnKey;
  /** Leaves the suggestions to another part of the view. */
  quiet?: boolean;
}

/** Lets the user name the columns that identify a row, and suggests some while the table has none. */
export function KeyChoice({ onKey = (key) => change({ ...NO_PLACE, key }), quiet }: KeyChoiceProps) {
  const { columns, key } = useTable();
  if (!columns) return null;
  const names = columns.map(({ name }) => name);
  return (
    <div class="key-choice">
      <ColumnChoice label="Key" none="none" columns={names} chosen={key} onChange={onKey} />
      {key.length === 0 && !quiet && (
        <p class="bar faint">
          Without a key, an update is a delete and an insert. What identifies a row?
          <KeySuggestions onKey={onKey} />
        </p>
      )}
    </div>
  );
}
