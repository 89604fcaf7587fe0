import { changedRows } from "../shared/diff_data";
import { Text } from "../shared/text";
import type { Address, Settings } from "./address";
import { NO_PLACE } from "./changes";
import { useTable } from "./contexts";
import { submitEditsFirst } from "./controls";
import type { KeptDiff } from "./routes";

/** The settings that keep a repair to the rows of a diff. `shown` lets its plan warn if it changes more. */
export function scopeOf(address: Address, diff?: KeptDiff): Settings {
  return { where: address.text("where"), shown: diff && changedRows(diff.summary) };
}

interface UndoLinkProps {
  address: Address;
  diff?: KeptDiff;
  /** The settings of the repair that would undo the diff if it had no filter, and the label for that. */
  repair: Settings;
  label: string;
}

/** Leads to the repair of the changes in view, and of none that a filter hides. */
export function UndoLink({ address, diff, repair, label }: UndoLinkProps) {
  const { link } = useTable();
  const column = address.text("column");
  // A repair cannot be kept to one kind of change.
  if (address.text("kind")) {
    return (
      <a class="button" href={address.with(NO_PLACE)}>
        Show all changes, to undo them
      </a>
    );
  }
  const href = link("repair", { ...repair, ...scopeOf(address, diff), columns: column });
  const isFiltered = address.text("where") !== "";
  return (
    <a class="button primary" href={href} onClick={submitEditsFirst}>
      {column ? (
        <>
          Undo <Text value={column} />
          {isFiltered && " in the filtered rows"}…
        </>
      ) : isFiltered ? (
        "Undo in the filtered rows…"
      ) : (
        label
      )}
    </a>
  );
}
