import { useState } from "preact/hooks";
import type { DiffSelection } from "../shared/diff_data";
import { plural } from "../shared/format";
import type { Address, Settings } from "./address";
import { Changes } from "./changes";
import { useTable } from "./contexts";
import { submitEditsFirst } from "./controls";
import type { KeptDiff } from "./routes";
import { scopeOf } from "./undo_link";

const NOTHING: DiffSelection = { rows: [], columns: [] };

interface RepairableChangesProps {
  diff: KeptDiff;
  address: Address;
  /** The settings of the repair that would undo all of the diff. */
  repair: Settings;
}

/** A diff in which rows and columns can be chosen, to undo only those. */
export function RepairableChanges({ diff, address, repair }: RepairableChangesProps) {
  const { link } = useTable();
  const [selection, setSelection] = useState(NOTHING);
  const { rows, columns } = selection;
  const parts = [
    rows.length && plural(rows.length, "row"),
    columns.length && plural(columns.length, "column"),
  ];
  const where = rows.length > 1 ? rows.map((row) => `(${row})`).join(" OR ") : rows[0];
  const scope = where ? { where } : scopeOf(address, diff);
  return (
    <>
      <Changes diff={diff} address={address} selection={selection} onSelection={setSelection} />
      {parts.some(Boolean) && (
        <div class="chosen-bar">
          <strong class="grow">{parts.filter(Boolean).join(" and ")} chosen</strong>
          <a
            class="button primary"
            href={link("repair", { ...repair, ...scope, columns })}
            onClick={submitEditsFirst}
          >
            Undo only these…
          </a>
          <button type="button" onClick={() => setSelection(NOTHING)}>
            Clear
          </button>
        </div>
      )}
    </>
  );
}
