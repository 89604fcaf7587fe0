import type { ComponentChildren } from "preact";
import { useId, useState } from "preact/hooks";
import { Text } from "../shared/text";
import { type Address, change, type Settings } from "./address";

interface FieldProps {
  label: string;
  name: string;
  value: string;
  example?: string;
  choices?: string[];
  size?: "narrow" | "wide";
  code?: boolean;
  required?: boolean;
  /** It then keeps its text, and is not required. */
  hidden?: boolean;
}

/** `value` is where the text starts. A new one replaces what was typed. */
export function Field({ label, name, value, example, choices, size, code, required, hidden }: FieldProps) {
  const list = useId();
  const [typed, setTyped] = useState({ over: value, text: value });
  if (typed.over !== value) setTyped({ over: value, text: value });
  return (
    <label class={`field ${size ?? ""}`} hidden={hidden}>
      <span>{label}</span>
      <input
        name={name}
        class={code ? "code" : ""}
        value={typed.text}
        onInput={(event) => setTyped({ over: value, text: event.currentTarget.value })}
        placeholder={example}
        list={choices && list}
        required={required && !hidden}
        data-edited={typed.text.trim() !== value.trim() || undefined}
        autocomplete="off"
        spellcheck={false}
      />
      {choices && (
        <datalist id={list}>
          {choices.map((choice) => (
            <option key={choice} value={choice} />
          ))}
        </datalist>
      )}
    </label>
  );
}

/** For a link that would ignore what was typed and not yet submitted: a click then submits that instead. */
export function submitEditsFirst(click: Event): void {
  const form = document.querySelector<HTMLInputElement>("input[data-edited]")?.form;
  if (!form) return;
  click.preventDefault();
  form.requestSubmit();
}

/** The props of a `Field` for one setting of the address. */
export function setting(address: Address, name: string): { name: string; value: string } {
  return { name, value: address.text(name) };
}

export function WhereField({ address }: { address: Address }) {
  return (
    <Field
      label="Only rows where"
      {...setting(address, "where")}
      example="a SQL condition"
      size="wide"
      code
    />
  );
}

export function settingsOf(form: HTMLFormElement): Settings {
  return Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value).trim()]));
}

interface AddressFormProps {
  label: string;
  /** Settings that no longer apply once the form's have changed. */
  resets?: Settings;
  children: ComponentChildren;
}

/** Submitting it puts its fields in the address. */
export function AddressForm({ label, resets, children }: AddressFormProps) {
  return (
    <form
      class="fields"
      aria-label={label}
      onSubmit={(event) => {
        event.preventDefault();
        change({ ...resets, ...settingsOf(event.currentTarget) });
      }}
    >
      {children}
    </form>
  );
}

interface ColumnChoiceProps {
  label: string;
  none: string;
  columns: string[];
  chosen: string[];
  onChange(chosen: string[]): void;
}

export function ColumnChoice({ label, none, columns, chosen, onChange }: ColumnChoiceProps) {
  return (
    <details class="choice">
      <summary>
        {label}: <strong>{chosen.length > 0 ? <Text value={chosen.join(", ")} /> : none}</strong>
      </summary>
      <fieldset aria-label={label}>
        {[...new Set([...columns, ...chosen])].map((name) => (
          <label key={name}>
            <input
              type="checkbox"
              checked={chosen.includes(name)}
              onChange={() => onChange(toggled(chosen, name))}
            />{" "}
            <Text value={name} />
          </label>
        ))}
      </fieldset>
    </details>
  );
}

export function toggled<T>(items: T[], item: T): T[] {
  return items.includes(item) ? items.filter((other) => other !== item) : [...items, item];
}

export function CommandToCopy({ command }: { command: string }) {
  const [outcome, setOutcome] = useState({ command: "", text: "" });
  const copy = () =>
    navigator.clipboard.writeText(command).then(
      () => setOutcome({ command, text: "Copied" }),
      () => setOutcome({ command, text: "Select it to copy" }),
    );
  return (
    <div class="command">
      <code class="grow">{command}</code>
      <button type="button" onClick={copy} aria-live="polite">
        {outcome.command === command ? outcome.text : "Copy"}
      </button>
    </div>
  );
}
