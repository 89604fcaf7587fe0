import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { changedRows } from "../shared/diff_data";
import { grouped, plural } from "../shared/format";
import { type Address, go } from "./address";
import { Changes } from "./changes";
import { Conflicts } from "./conflicts";
import { useLake, useTable } from "./contexts";
import { CommandToCopy } from "./controls";
import type { Failure, Notice, Progress, UndoPlan } from "./routes";
import { ask, failureOf } from "./server";
import { FailureBox, Notices, Working } from "./status";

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

/** A condition can match more rows over several commits than at their ends, and a table can move on. */
function wideningOf({ diff }: UndoPlan, shown?: number): Notice[] {
  const count = diff ? changedRows(diff.summary) : 0;
  if (shown === undefined || count <= shown) return [];
  const text = `this plan changes ${plural(count, "row")}, but the view that you came from showed ${grouped(shown)}`;
  return [{ warning: true, text }];
}

interface OutcomeProps {
  plan: UndoPlan;
  /** Whether the form no longer says what the plan was made from. */
  isEdited: boolean;
  onPlanAgain(): void;
}

/** What the plan does, the button that applies it, and the one reason why that cannot be used, if there is any. */
function Outcome({ plan, isEdited, onPlanAgain }: OutcomeProps) {
  const table = useTable();
  const [running, setRunning] = useState<AbortController>();
  const [progress, setProgress] = useState<Progress | null>(null);
  const [failure, setFailure] = useState<Failure>();

  async function apply(id: string) {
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

  function obstacleOf(): Failure | undefined {
    if (failure) return failure;
    if (running) return undefined;
    if (isEdited)
      return { message: "this plan was made before your edits", hint: "plan again to include them." };
    if (table.latest > plan.base)
      return {
        message: "the table has a new commit since this plan was made",
        hint: "it will not be applied.",
      };
    return undefined;
  }

  const { id } = plan;
  const obstacle = obstacleOf();
  return (
    <>
      <div class="bar">
        <p class="grow">
          <strong>{outcomeOf(plan)}</strong>{" "}
          {plan.commits && (
            <span class="faint">That would be version {plan.base + 1}, and can be undone in turn.</span>
          )}
        </p>
        {id && (
          <button
            type="button"
            class="primary"
            disabled={Boolean(obstacle || running)}
            onClick={() => apply(id)}
          >
            Apply this plan
          </button>
        )}
      </div>
      {obstacle && (
        <FailureBox failure={obstacle} mild={!failure} retryLabel="Plan again" onRetry={onPlanAgain} />
      )}
      {running && !failure && (
        <Working doing="Applying the plan" progress={progress} onCancel={() => running.abort()} />
      )}
    </>
  );
}

interface RepairPlanProps extends OutcomeProps {
  warnings: Notice[];
  address: Address;
  /** What can be done about its conflicts. */
  children: ComponentChildren;
}

export function RepairPlan({ plan, warnings, address, children, ...outcome }: RepairPlanProps) {
  const { allowChanges } = useLake();
  return (
    <>
      {plan.conflicts && (
        <Conflicts count={plan.conflictCount} rows={plan.conflicts}>
          {children}
        </Conflicts>
      )}
      <div class="box plan">
        <div class="box-body">
          <Notices notices={[...wideningOf(plan, address.number("shown")), ...warnings]} />
          <Outcome key={plan.id} plan={plan} {...outcome} />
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
