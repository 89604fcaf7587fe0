// How a request shows that it is running, that it failed, or that it has something to say.
import type { ComponentChildren } from "preact";
import { grouped } from "../shared/format";
import type { Failure, Notice, Progress } from "./routes";
import { CANCELLED, type Request } from "./use_request";

/** One of the library's messages, which puts names and commands in backticks. */
export function Sentence({ text }: { text: string }) {
  const parts = text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).split(/`([^`\n]+)`/);
  return (
    <span class="sentence">{parts.map((part, i) => (i % 2 ? <code key={part}>{part}</code> : part))}</span>
  );
}

interface FailureBoxProps {
  failure: Failure;
  /** Makes it look like a warning. */
  mild?: boolean;
  retryLabel?: string;
  onRetry?: () => void;
}

export function FailureBox({ failure, mild, retryLabel = "Try again", onRetry }: FailureBoxProps) {
  const style = mild ? "warning" : "failed";
  return (
    <div class={`callout ${failure === CANCELLED ? "" : style}`} role="alert">
      <div class="grow">
        <strong>{failure === CANCELLED ? "Cancelled." : <Sentence text={failure.message} />}</strong>
        {failure.hint && (
          <div>
            <Sentence text={failure.hint} />
          </div>
        )}
      </div>
      {onRetry && (
        <button type="button" onClick={onRetry}>
          {retryLabel}
        </button>
      )}
    </div>
  );
}

export function Notices({ notices }: { notices: Notice[] }) {
  return notices.map(({ warning, text }) => (
    <p key={text} class={warning ? "callout warning" : "note faint"}>
      <Sentence text={text} />
    </p>
  ));
}

interface WorkingProps {
  doing: string;
  progress?: Progress | null;
  onCancel?: () => void;
}

export function Working({ doing, progress, onCancel }: WorkingProps) {
  const known = progress && progress.total > 0 ? { value: progress.done, max: progress.total } : {};
  return (
    <div class="working">
      <progress aria-label={doing} {...known} />
      <span class="grow">
        <span role="status">{doing}…</span>{" "}
        {progress && (
          <span class="faint">
            {progress.activity}: {grouped(progress.done)}
            {progress.total > 0 && ` of ${grouped(progress.total)}`}
          </span>
        )}
      </span>
      {onCancel && (
        <button type="button" onClick={onCancel}>
          Cancel
        </button>
      )}
    </div>
  );
}

interface AnsweredProps<T> {
  request: Request<T>;
  doing: string;
  /** Leaves out the notes, and keeps the warnings. */
  quiet?: boolean;
  children?: (value: T) => ComponentChildren;
}

export function Answered<T>({ request, doing, quiet, children }: AnsweredProps<T>) {
  if (request.isRunning)
    return <Working doing={doing} progress={request.progress} onCancel={request.cancel} />;
  if (request.error) return <FailureBox failure={request.error} onRetry={request.again} />;
  if (request.value === undefined) return null;
  return (
    <>
      <Notices notices={request.notices.filter(({ warning }) => warning || !quiet)} />
      {children?.(request.value)}
    </>
  );
}

export function Empty({ children }: { children: ComponentChildren }) {
  return <p class="empty faint">{children}</p>;
}
