import { type CommitInfo, parameterText, readableTime } from "./commit";

type Matcher = (commit: CommitInfo) => boolean;

const LETTER = String.raw`[\p{L}\p{M}\p{N}]`;
/** These scripts put no spaces between words, so a word may start or end anywhere in them. */
const UNSPACED = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}]/u;

function wholeWords(term: string): RegExp {
  const words = term.replace(/\*$/, "");
  const escaped = words.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  if (UNSPACED.test(words)) return new RegExp(escaped, "iu");
  return new RegExp(`(?<!${LETTER})${escaped}${words === term ? `(?!${LETTER})` : ""}`, "iu");
}

function allText({ version, time, user, operation, message, parameters, tags }: CommitInfo): string {
  const values = parameters.map(([, value]) => parameterText(value));
  return [`v${version}`, version, readableTime(time), user, operation, message, ...tags, ...values].join(
    "\n",
  );
}

function termMatcher(field: string | undefined, term: string): Matcher {
  const pattern = wholeWords(term);
  if (field === "user") return ({ user }) => pattern.test(user);
  if (field === "op") return ({ operation }) => pattern.test(operation);
  return (commit) => pattern.test(allText(commit));
}

/**
 * Every term must be there as a whole word, in any letter case, so `anna` does not find `joanna`. A term may be
 * "a phrase", may end in `*`, and may start with `user:` or `op:`.
 */
export function commitMatcher(query: string): Matcher {
  const terms = [...query.matchAll(/(?:(user|op):)?(?:"([^"]*)"?|(\S+))/gi)];
  const matchers = terms.map(([, field, phrase, word]) =>
    termMatcher(field?.toLowerCase(), phrase ?? word ?? ""),
  );
  return (commit) => matchers.every((matches) => matches(commit));
}
