import { useMemo } from "preact/hooks";
import type { ChangeKind, DiffPlace, DiffSelection, DiffSource } from "../shared/diff_data";
import { DiffView } from "../shared/diff_view";
import { type Address, change, go } from "./address";
import { useTable } from "./contexts";
import type { KeptDiff } from "./routes";
import { ask, failureOf } from "./server";
import { FailureBox } from "./status";

const KINDS: ChangeKind[] = ["insert", "update", "delete"];

/** The settings of the address that say where in a diff the user is, all unset. */
export const NO_PLACE = { kind: undefined, column: undefined, page: undefined };

interface ChangesProps {
  diff: KeptDiff;
  address: Address;
  selection?: DiffSelection;
  onSelection?(selection: DiffSelection): void;
}

/** The diff view, on a diff that the server keeps. */
export function Changes({ diff, address, selection, onSelection }: ChangesProps) {
  const { link } = useTable();
  const source: DiffSource = useMemo(
    () => ({
      summary: diff.summary,
      rows: async ({ kind, column }, offset, limit, signal) =>
        (await ask("diff-rows", { id: diff.id, kind, column, offset, limit }, signal)).result,
    }),
    [diff],
  );
  const place: DiffPlace = {
    kind: KINDS.find((kind) => kind === address.text("kind")),
    column: address.text("column") || undefined,
    page: address.number("page"),
    allColumns: address.flag("all"),
  };
  return (
    <DiffView
      source={source}
      place={place}
      onPlace={({ kind, column, page, allColumns }) =>
        change({ kind, column, page: page || "", all: allColumns })
      }
      schemaChanges={diff.schemaChanges}
      onHistory={(row) => go(link("row", { where: row.where }))}
      selection={selection}
      onSelection={onSelection}
      renderError={(error) => <FailureBox failure={failureOf(error)} />}
    />
  );
}
