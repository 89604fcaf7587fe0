import { diffArrays } from "diff";

export interface Segment {
  text: string;
  changed: boolean;
}

/** A longer word, such as a hash or a sentence in Chinese, is compared letter by letter. */
const LONGEST_WORD = 24;
/** Past this many edits the search is slow, and the marks no longer help. */
const MOST_EDITS = 200;

function wordsOf(text: string): string[] {
  const words = text.match(/\d+\.\d+|[\p{L}\p{M}\p{N}_]+|./gsu) ?? [];
  return words.flatMap((word) => (word.length > LONGEST_WORD ? [...word] : word));
}

/** Joins two changes that only a space parts, so that a rewritten phrase is one mark. */
function joined(segments: Segment[]): Segment[] {
  const result: Segment[] = [];
  segments.forEach(({ text, changed }, i) => {
    const last = result.at(-1);
    const isGap = text === " " && last?.changed === true && segments[i + 1]?.changed === true;
    if (last && (isGap || last.changed === changed)) last.text += text;
    else result.push({ text, changed });
  });
  return result;
}

/** Each of the two texts, in segments that the other has or lacks. */
export function wordDiff(before: string, after: string): [Segment[], Segment[]] {
  const edits = diffArrays(wordsOf(before), wordsOf(after), { maxEditLength: MOST_EDITS });
  if (!edits) return [[{ text: before, changed: true }], [{ text: after, changed: true }]];
  const side = (other: "added" | "removed") =>
    joined(
      edits
        .filter((edit) => !edit[other])
        .map((edit) => ({ text: edit.value.join(""), changed: edit.added || edit.removed })),
    );
  return [side("added"), side("removed")];
}
