import { useState } from "preact/hooks";
import { plural } from "../shared/format";
import { type Address, go } from "./address";
import { Changes, NO_PLACE } from "./changes";
import { Conflicts } from "./conflicts";
import { useLake, useTable } from "./contexts";
import { CommandToCopy } from "./controls";
import type { Failure, Progress, UndoPlan } from "./routes";
import { ask, failureOf } from "./server";
import { FailureBox, Working } from "./status";

function outcomeOf({ diff, commits, conflictCount }: UndoPlan): string {
  if (!commits)
    return conflictCount > 0 ? "Nothing can be committed as things stand." : "There is nothing to undo.";
  const { inserts = 0, updates = 0, deletes = 0 } = diff?.summary ?? {};
  const steps = Object.entries({ updates, inserts, deletes })
    .filter(([, count]) => count > 0)
    .map(([verb, count]) => `${verb} ${plural(count, "row")}`);
  if (steps.length > 0) return `It ${new Intl.ListFormat("en").format(steps)}, in one new commit.`;
  return diff ? "It makes one new commit, which changes no row." : "It makes one new commit.";
}

function ConflictChoice({ address }: { address: Address }) {
  const chosen = address.text("onConflict");
  const choices = { skip: "Keep the later changes", force: "Override them" };
  return (
    <>
      <p>
        Later commits changed these rows again. You can keep what they did and undo the rest, or override it.
      </p>
      <div class="bar actions">
        {Object.entries(choices).map(([choice, label]) => (
          <button
            key={choice}
            type="button"
            aria-pressed={choice === chosen}
            onClick={() => go(address.with({ ...NO_PLACE, onConflict: choice === chosen ? "" : choice }))}
          >
            {label}
          </button>
        ))}
      </div>
    </>
  );
}

function Apply({ id, isStale, onPlanAgain }: { id: string; isStale: boolean; onPlanAgain(): void }) {
  const table = useTable();
  const [running, setRunning] = useState<AbortController>();
  const [progress, setProgress] = useState<Progress | null>(null);
  const [failure, setFailure] = useState<Failure>();

  async function apply() {
    const controller = new AbortController();
    setRunning(controller);
    try {
      const { result, notices } = await ask("apply", { id }, controller.signal, setProgress);
      const warnings = notices.filter(({ warning }) => warning).map(({ text }) => text);
      go(table.link("commit", { version: result.version, applied: true, warning: warnings }));
    } catch (error) {
      const hint = "it may have been committed just before; the history tells";
      setFailure(
        controller.signal.aborted ? { message: "the repair was cancelled", hint } : failureOf(error),
      );
    }
    table.refresh();
  }

  if (failure) return <FailureBox failure={failure} onRetry={onPlanAgain} />;
  if (running)
    return <Working doing="Applying the plan" progress={progress} onCancel={() => running.abort()} />;
  return (
    <button type="button" class="primary" disabled={isStale} onClick={apply}>
      Apply this plan
    </button>
  );
}

interface RepairPlanProps {
  plan: UndoPlan;
  address: Address;
  /** Whether the form no longer says what the plan was made from. */
  isEdited: boolean;
  onPlanAgain(): void;
}

export function RepairPlan({ plan, address, isEdited, onPlanAgain }: RepairPlanProps) {
  const { allowChanges } = useLake();
  const { latest } = useTable();
  return (
    <>
      {plan.conflicts && (
        <Conflicts count={plan.conflictCount} rows={plan.conflicts}>
          <ConflictChoice address={address} />
        </Conflicts>
      )}
      <div class="box plan">
        <div class="box-body">
          <div class="bar">
            <p class="grow">
              <strong>{outcomeOf(plan)}</strong>{" "}
              {plan.commits && (
                <span class="faint">That would be version {plan.base + 1}, and can be undone in turn.</span>
              )}
            </p>
            {isEdited && <span class="chip warm">Show the plan again to use your edits</span>}
            {plan.id && !isEdited && (
              <Apply key={plan.id} isStale={latest > plan.base} id={plan.id} onPlanAgain={onPlanAgain} />
            )}
          </div>
          {latest > plan.base && (
            <div class="callout warning" role="alert">
              <span class="grow">
                The table has a new commit since this plan was made, so it will not be applied.
              </span>
              <button type="button" onClick={onPlanAgain}>
                Plan again
              </button>
            </div>
          )}
          <p class="faint">
            {allowChanges || !plan.commits ? (
              "The same, as a command:"
            ) : (
              <>
                This page is read-only. Run this command, or start <code>upriver ui</code> with{" "}
                <code>--allow-changes</code>:
              </>
            )}
          </p>
          <CommandToCopy command={plan.command} />
        </div>
      </div>
      {plan.diff && (plan.commits || plan.conflictCount > 0) && (
        <>
          <h2>What would change</h2>
          <Changes diff={plan.diff} address={address} />
        </>
      )}
    </>
  );
}
