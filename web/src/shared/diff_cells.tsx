import type { ComponentChild, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { type Cell, type FieldChange, textOf } from "./diff_data";
import { plural } from "./format";
import { Cut, isMixedJson, type Reveal, revealed, Text, Value } from "./text";
import { type Segment, wordDiff } from "./word_diff";
import "./diff.css";

/** Of unchanged text between two changes, this many characters stay on each side. */
const CONTEXT = 60;
/** With a value longer than this, before and after get a line each. */
const LONGEST_INLINE = 28;

function unchanged(text: string, isBetweenChanges: boolean, mixed: boolean): ComponentChild {
  const letters = [...text];
  if (!isBetweenChanges || letters.length <= 3 * CONTEXT) return revealed(text, "value", mixed);
  return (
    <>
      {revealed(letters.slice(0, CONTEXT).join(""), "value", mixed)}
      <Cut>{plural(letters.length - 2 * CONTEXT, "same character")}</Cut>
      {revealed(letters.slice(-CONTEXT).join(""), "value", mixed)}
    </>
  );
}

function Marked({ cell, segments, reveal }: { cell: Cell; segments: Segment[]; reveal: Reveal }): VNode {
  const mixed = isMixedJson(textOf(cell));
  const parts = segments.map(({ text, changed }, i) =>
    changed ? (
      <mark>{revealed(text, reveal, mixed)}</mark>
    ) : (
      unchanged(text, i > 0 && i < segments.length - 1, mixed)
    ),
  );
  return <Value cell={cell}>{segments.some(({ changed }) => changed) ? parts : undefined}</Value>;
}

export function isLong(cell: Cell): boolean {
  return textOf(cell).length > LONGEST_INLINE;
}

function Change({ change: { path, before, after, partial } }: { change: FieldChange }): VNode {
  const [oldText, newText] = [textOf(before), textOf(after)];
  const [oldSegments, newSegments] = useMemo(() => wordDiff(oldText, newText), [oldText, newText]);
  const reveal = oldText.normalize() === newText.normalize() ? "lookalike" : "change";
  const readsTheSame = oldText === newText && (before === null) === (after === null);
  return (
    <div class={isLong(before) || isLong(after) ? "change stacked" : "change"}>
      {path && (
        <code class="faint path">
          <Text value={path} code />{" "}
        </code>
      )}
      <del>
        <Marked cell={before} segments={oldSegments} reveal={reveal} />
      </del>
      <span class="arrow"> → </span>
      <ins>
        <Marked cell={after} segments={newSegments} reveal={reveal} />
      </ins>
      {partial && <div class="faint">They also differ further on.</div>}
      {readsTheSame && <div class="faint">The same value, stored another way.</div>}
    </div>
  );
}

/** One cell of an update, with the words or fields that changed marked. */
export function FieldChanges({ changes }: { changes: FieldChange[] }): VNode {
  return (
    <>
      {changes.map((change) => (
        <Change key={change.path} change={change} />
      ))}
    </>
  );
}
