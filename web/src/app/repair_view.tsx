import { useState } from "preact/hooks";
import { type Address, go } from "./address";
import { NO_PLACE } from "./changes";
import { useTable, type ViewProps } from "./contexts";
import { ColumnChoice, Field, setting, settingsOf } from "./controls";
import { KeyChoice } from "./key_choice";
import { RepairPlan } from "./repair_plan";
import type { UndoRequest } from "./routes";
import { Answered, Empty } from "./status";
import { useRequest } from "./use_request";

const MODES = {
  revert: ["Undo some commits", "and keep those that came after them"],
  restore: ["Go back to a version", "and undo all that came after it"],
};

function requestOf(address: Address): UndoRequest | null {
  const part = {
    where: address.text("where"),
    columns: address.list("columns"),
    onConflict: address.text("onConflict"),
    message: address.text("message"),
  };
  if (address.text("mode") === "restore")
    return address.text("to") ? { ...part, to: address.text("to") } : null;
  const versions = address.text("versions").match(/[^\s,]+/g);
  return versions && { ...part, versions };
}

function Repair({ address }: ViewProps) {
  const table = useTable();
  const request = requestOf(address);
  const plan = useRequest("plan", request && { ...table.subject, ...request });
  const [mode, setMode] = useState(address.text("mode") === "restore" ? "restore" : "revert");
  const [columns, setColumns] = useState(address.list("columns"));
  const [isEdited, setEdited] = useState(false);
  const names = table.columns?.map(({ name }) => name).filter((name) => !table.key.includes(name)) ?? [];

  function submit(form: HTMLFormElement) {
    const link = address.with({ ...NO_PLACE, versions: "", to: "", ...settingsOf(form), columns });
    if (link === location.hash) plan.again();
    setEdited(false);
    go(link);
  }

  return (
    <>
      <form
        class="box"
        aria-label="Choose a repair"
        onInput={() => setEdited(true)}
        onSubmit={(event) => {
          event.preventDefault();
          submit(event.currentTarget);
        }}
      >
        <fieldset class="box-head modes" aria-label="Kind of repair">
          {Object.entries(MODES).map(([value, [label, rest]]) => (
            <label key={value}>
              <input
                type="radio"
                name="mode"
                value={value}
                checked={mode === value}
                onInput={() => setMode(value)}
              />{" "}
              <strong>{label}</strong> <span class="faint">{rest}</span>
            </label>
          ))}
        </fieldset>
        <div class="fields">
          {mode === "revert" ? (
            <Field
              key="versions"
              label="Commits"
              {...setting(address, "versions")}
              example="12 14..16"
              required
            />
          ) : (
            <Field
              key="to"
              label="Version"
              {...setting(address, "to")}
              example="a version, time or tag"
              required
            />
          )}
          <Field label="Only rows where" {...setting(address, "where")} example="all rows" size="wide" code />
          <Field
            label="Message"
            {...setting(address, "message")}
            example="why, for the history"
            size="wide"
          />
        </div>
        <div class="fields">
          <div class="grow">
            <ColumnChoice label="Columns" none="all" columns={names} chosen={columns} onChange={setColumns} />
          </div>
          <button type="submit" class={isEdited || !request ? "primary" : ""}>
            Show the plan
          </button>
        </div>
      </form>
      <KeyChoice />
      {request ? (
        <h2>The plan</h2>
      ) : (
        <Empty>
          Nothing is changed until you have seen the plan. You can also choose commits in the{" "}
          <a href={table.link("history")}>history</a>, or rows and columns in a commit's changes.
        </Empty>
      )}
      <Answered request={plan} doing="Planning">
        {(shown) => (
          <RepairPlan plan={shown} address={address} isEdited={isEdited} onPlanAgain={plan.again} />
        )}
      </Answered>
    </>
  );
}

/** The form starts afresh whenever the address asks for another repair, as after Back. */
export function RepairView({ address }: ViewProps) {
  return <Repair key={JSON.stringify([address.text("mode"), requestOf(address)])} address={address} />;
}
