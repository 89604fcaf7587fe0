// What the user must decide before a plan can be applied.
import { textOf } from "../shared/diff_data";
import { KeySuggestions } from "./key_choice";
import type { UndoPlan } from "./routes";

export function KeyPrompt({ onKey }: { onKey(key: string[]): void }) {
  return (
    <p class="bar">
      <strong>Choose a key. What identifies a row?</strong>
      <KeySuggestions onKey={onKey} primary />
      <span class="faint">Other columns are under Key, above.</span>
    </p>
  );
}

export const hasKey = ({ diff }: UndoPlan): boolean => diff?.summary.columns.some(({ key }) => key) ?? false;

/** The values of `--on-conflict` that can work for this plan, each named for what it would do. */
function choicesOf(plan: UndoPlan): Record<string, string> {
  const skip = "Keep the later changes";
  if (hasKey(plan)) return { skip, force: "Override them" };
  // Skipping is refused if old rows would come back while some of the new ones cannot be found.
  const missesNewRows = plan.conflicts?.rows.some((cells) =>
    textOf(cells.at(-1) ?? null).includes("changed or deleted since"),
  );
  const force = "Add the old rows beside the changed ones";
  if (!missesNewRows) return { skip, force };
  return plan.diff?.summary.inserts ? { force } : { skip };
}

interface ConflictChoiceProps {
  plan: UndoPlan;
  chosen: string;
  onChoice(choice: string): void;
  onKey(key: string[]): void;
}

export function ConflictChoice({ plan, chosen, onChoice, onKey }: ConflictChoiceProps) {
  return (
    <>
      {hasKey(plan) ? (
        <p>
          Later commits changed these rows again. You can keep what they did and undo the rest, or override
          it.
        </p>
      ) : (
        <>
          <p>
            Later commits changed these rows again. Without a key, nothing tells what became of them, so they
            cannot be repaired: they stay as they are, and an old row that comes back is a duplicate.
          </p>
          <KeyPrompt onKey={onKey} />
        </>
      )}
      <div class="bar actions">
        {!hasKey(plan) && <span class="faint">Or, with no key:</span>}
        {Object.entries(choicesOf(plan)).map(([choice, label]) => (
          <button
            key={choice}
            type="button"
            aria-pressed={choice === chosen}
            onClick={() => onChoice(choice === chosen ? "" : choice)}
          >
            {label}
          </button>
        ))}
      </div>
    </>
  );
}
