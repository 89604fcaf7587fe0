import { useRef, useState } from "preact/hooks";
import { Address, go, type Settings } from "./address";
import { NO_PLACE } from "./changes";
import { useTable, type ViewProps } from "./contexts";
import { ColumnChoice, Field, setting, settingsOf } from "./controls";
import { KeyChoice } from "./key_choice";
import { ConflictChoice, KeyPrompt } from "./repair_choices";
import { RepairPlan } from "./repair_plan";
import type { UndoRequest } from "./routes";
import { Answered, Empty, FailureBox } from "./status";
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

/** Equal for two addresses that ask to undo the same changes. */
const scopeText = (address: Address) => JSON.stringify({ ...requestOf(address), message: "" });

function Repair({ address }: ViewProps) {
  const table = useTable();
  const request = requestOf(address);
  const plan = useRequest("plan", request && { ...table.subject, ...request });
  const form = useRef<HTMLFormElement>(null);
  const [typed, setTyped] = useState<Settings>({});
  const [columns, setColumns] = useState(address.list("columns"));
  const draft = new Address(address.with({ ...typed, columns }));
  const mode = draft.text("mode") === "restore" ? "restore" : "revert";
  const isEdited = JSON.stringify(requestOf(draft)) !== JSON.stringify(request);
  const names = table.columns?.map(({ name }) => name).filter((name) => !table.key.includes(name)) ?? [];
  const onConflict = address.text("onConflict");
  const lacksKey = table.key.length === 0;
  const refusal = lacksKey && `${plan.error?.message} ${plan.error?.hint}`.includes("--key") && plan.error;

  /** Every control that asks for a plan comes here, so that each plan is of all that the form says. */
  function planWith(choices?: Settings) {
    if (!choices && !isEdited) return plan.again();
    const isSameScope = scopeText(draft) === scopeText(address);
    go(draft.with({ ...NO_PLACE, ...(isSameScope ? {} : { shown: undefined }), ...choices }));
  }

  // Forcing does something else with another key, so it must be chosen anew.
  const onKey = (key: string[]) => planWith({ key, onConflict: onConflict === "force" ? "" : onConflict });
  const planAgain = () => form.current?.requestSubmit();

  return (
    <>
      <form
        ref={form}
        class="box"
        aria-label="Choose a repair"
        onInput={(event) => setTyped(settingsOf(event.currentTarget))}
        onSubmit={(event) => {
          event.preventDefault();
          planWith();
        }}
      >
        <fieldset class="box-head modes" aria-label="Kind of repair">
          {Object.entries(MODES).map(([value, [label, rest]]) => (
            <label key={value}>
              <input type="radio" name="mode" value={value} checked={mode === value} />{" "}
              <strong>{label}</strong> <span class="faint">{rest}</span>
            </label>
          ))}
        </fieldset>
        <div class="fields">
          <Field
            label="Commits"
            {...setting(address, "versions")}
            example="12 14..16"
            required
            hidden={mode !== "revert"}
          />
          <Field
            label="Version"
            {...setting(address, "to")}
            example="a version, time or tag"
            required
            hidden={mode !== "restore"}
          />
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
      <KeyChoice onKey={onKey} quiet={Boolean(refusal || plan.value?.conflicts)} />
      {request ? (
        <h2>The plan</h2>
      ) : (
        <Empty>
          Nothing is changed until you have seen the plan. You can also choose commits in the{" "}
          <a href={table.link("history")}>history</a>, or rows and columns in a commit's changes.
        </Empty>
      )}
      {refusal ? (
        <>
          <FailureBox
            failure={refusal}
            retryLabel="Show the conflicts"
            onRetry={onConflict ? () => planWith({ onConflict: "" }) : undefined}
          />
          <KeyPrompt onKey={onKey} />
        </>
      ) : (
        <Answered
          request={{ ...plan, notices: plan.notices.filter(({ warning }) => !warning), again: planAgain }}
          doing="Planning"
        >
          {(shown) => (
            <RepairPlan
              plan={shown}
              warnings={plan.notices.filter(({ warning }) => warning)}
              address={address}
              isEdited={isEdited}
              onPlanAgain={planAgain}
            >
              <ConflictChoice
                plan={shown}
                chosen={onConflict}
                onChoice={(choice) => planWith({ onConflict: choice })}
                onKey={onKey}
              />
            </RepairPlan>
          )}
        </Answered>
      )}
    </>
  );
}

/** The form starts afresh whenever the address asks for another repair, as after Back. */
export function RepairView({ address }: ViewProps) {
  return <Repair key={JSON.stringify([address.text("mode"), requestOf(address)])} address={address} />;
}
