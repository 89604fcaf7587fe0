// Text that others wrote. It stays text, keeps its own direction, and hides nothing from the reader.
import type { ComponentChild, ComponentChildren, VNode } from "preact";
import { type Cell, textOf } from "./diff_data";
import { plural } from "./format";
import "./text.css";

/** A byte that is not UTF-8 arrives as this character plus the byte. See src/render/page_json.h. */
const FIRST_STRAY_BYTE = 0x10ff00;
const NAMES: Record<string, string> = { " ": "·", "\n": "\\n", "\r": "\\r", "\t": "\\t" };

const INVISIBLE = String.raw`(?! )[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}\u{10ff80}-\u{10ffff}]`;
/** Emoji and several scripts are spelled with joiners and variation selectors. */
const SPELLING = String.raw`(?<=[^\0-\x7f])[\u200c\u200d\ufe0e\ufe0f]`;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;

/** Which characters to spell out, from the fewest to the most. */
const REVEALED = {
  prose: String.raw`(?![\n\t]|\r\n|${SPELLING})${INVISIBLE}`,
  value: `(?!${SPELLING})${INVISIBLE}`,
  /** Where the text changed, any of them may be the change. */
  change: `${INVISIBLE}|(?<=^ *) | (?= *$)`,
  /** For two texts that look the same. */
  lookalike: "[^!-~]",
};
export type Reveal = keyof typeof REVEALED;

const PATTERNS = Object.fromEntries(
  Object.entries(REVEALED).map(([name, pattern]) => [name, new RegExp(`(${pattern})`, "u")]),
) as Record<Reveal, RegExp>;

function nameOf(character: string): string {
  const code = character.codePointAt(0) ?? 0;
  if (code >= FIRST_STRAY_BYTE + 0x80) return `\\x${(code - FIRST_STRAY_BYTE).toString(16)}`;
  return NAMES[character] ?? `U+${code.toString(16).toUpperCase().padStart(4, "0")}`;
}

function unseen(character: string): ComponentChild[] {
  const name = (
    <span class="unseen" dir="ltr">
      {nameOf(character)}
    </span>
  );
  // The names of spaces do not wrap, so a line may break after each.
  return [name, character === "\n" ? <br /> : <wbr />];
}

function withOrderedQuotes(text: string): ComponentChild[] {
  return text.split(/(["'`])/).map((part, i) => (i % 2 === 0 ? part : <span class="quote">{part}</span>));
}

/** The text with its invisible characters spelled out. `mixed` is for code that holds right-to-left strings. */
export function revealed(text: string, reveal: Reveal, mixed = false): ComponentChild[] {
  return text.split(PATTERNS[reveal]).flatMap((part, i) => {
    if (i % 2 === 1) return unseen(part);
    return mixed ? withOrderedQuotes(part) : [part];
  });
}

/** Whether the text is JSON, or a piece of it, with right-to-left strings inside. */
export function isMixedJson(text: string): boolean {
  return RIGHT_TO_LEFT.test(text) && /^[[{]|"[,:]"/.test(text);
}

/** A name or a message. `code` is for a condition or JSON, which reads from the left whatever it holds. */
export function Text({ value, code }: { value: string; code?: boolean }): VNode {
  const mixed = code ? RIGHT_TO_LEFT.test(value) : isMixedJson(value);
  return (
    <bdi class="text" dir={mixed ? "ltr" : "auto"}>
      {revealed(value, "prose", mixed)}
    </bdi>
  );
}

export function Cut({ children }: { children: string }): VNode {
  return (
    <span class="cut" dir="ltr">
      […{children}]
    </span>
  );
}

function withEdgeSpaces(text: string, cell: Cell): ComponentChild[] {
  const whole = typeof cell === "string";
  const start = whole ? text.search(/[^ ]|$/) : 0;
  const end = whole ? Math.max(start, text.search(/(?<! ) *$/)) : text.length;
  return [
    revealed(text.slice(0, start), "change"),
    revealed(text.slice(start, end), "value", isMixedJson(text)),
    revealed(text.slice(end), "change"),
  ];
}

/** A value of a table. `children`, if given, are its text with marks in it. */
export function Value({ cell, children }: { cell: Cell; children?: ComponentChildren }): VNode {
  if (cell === null) return <span class="absent">NULL</span>;
  if (cell === "") return <span class="absent">empty</span>;
  const text = textOf(cell);
  const { cutBefore = 0, cutAfter = 0 } = typeof cell === "string" ? {} : cell;
  // Quotes tell these words from what they stand for above, also without colour.
  const quote = cell === "NULL" || cell === "empty" ? '"' : "";
  return (
    <bdi class="text" dir={isMixedJson(text) ? "ltr" : "auto"}>
      {cutBefore > 0 && <Cut>{plural(cutBefore, "byte")}</Cut>}
      {quote}
      {children ?? withEdgeSpaces(text, cell)}
      {quote}
      {cutAfter > 0 && <Cut>{plural(cutAfter, "byte")}</Cut>}
    </bdi>
  );
}
