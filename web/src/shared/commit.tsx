import type { ComponentChildren, VNode } from "preact";
import { Text } from "./text";
import "./commit.css";

export interface CommitInfo {
  version: number;
  /** ISO 8601, in the reader's zone. Empty if the commit is gone. */
  time: string;
  user: string;
  operation: string;
  message: string;
  parameters: [string, string][];
  tags: string[];
}

/** Keeps each number as it was written, since a double would round a long one. */
function keepDigits(_key: string, value: unknown, context?: { source?: string }): unknown {
  return typeof value === "number" ? (context?.source ?? value) : value;
}

function plain(value: unknown): string {
  // The clauses of a MERGE hold JSON as text within JSON.
  if (typeof value === "string" && /^[[{]/.test(value)) return parameterText(value);
  if (Array.isArray(value)) return value.map(plain).join(Object(value[0]) === value[0] ? "; " : ", ");
  if (value === null || typeof value !== "object") return String(value);
  return Object.entries(value)
    .map(([name, member]) => `${name}: ${plain(member)}`)
    .join(", ");
}

/** Writers wrap predicates and lists of columns in JSON, which is not for reading. */
export function parameterText(value: string): string {
  if (!/^[[{"]/.test(value)) return value;
  try {
    return plain(JSON.parse(value, keepDigits));
  } catch {
    return value;
  }
}

/** "2026-03-01 14:05:09 UTC" */
export function readableTime(time: string): string {
  return time.replace(
    /^(\S+)T([\d:]+)(?:\.\d+)?(.*)$/,
    (_all, day, clock, zone) => `${day} ${clock} ${zone === "Z" ? "UTC" : zone}`,
  );
}

export function Parameters({ parameters }: { parameters: [string, string][] }): VNode | null {
  const telling = parameters
    .map(([name, value]) => [name, parameterText(value)] as const)
    .filter(([, text]) => text !== "" && text !== "false");
  if (telling.length === 0) return null;
  return (
    <dl class="parameters">
      {telling.map(([name, text]) => (
        <div key={name}>
          <dt>
            <Text value={name} />
          </dt>{" "}
          <dd>
            <code>
              <Text value={text} code />
            </code>
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** Who made a commit, when and why. `children` go at the end of its first line. */
export function CommitCard({
  commit,
  children,
}: {
  commit: CommitInfo;
  children?: ComponentChildren;
}): VNode {
  return (
    <div class="commit-card">
      <div class="bar">
        <span class="version">v{commit.version}</span>
        {commit.user ? (
          <b class="user">
            <Text value={commit.user} />
          </b>
        ) : (
          <span class="absent">unknown user</span>
        )}
        <span class="operation">
          <Text value={commit.operation} />
        </span>
        <time class="faint" dateTime={commit.time} title={commit.time}>
          {readableTime(commit.time)}
        </time>
        {commit.tags.map((tag) => (
          <span key={tag} class="chip tag">
            <Text value={tag} />
          </span>
        ))}
        {children}
      </div>
      {commit.message && (
        <p class="message">
          <Text value={commit.message} />
        </p>
      )}
      <Parameters parameters={commit.parameters} />
    </div>
  );
}
