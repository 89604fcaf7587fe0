import { useEffect, useRef, useState } from "preact/hooks";
import type { Failure, Gives, Notice, Outcome, Progress, RouteName, Takes } from "./routes";
import { ask, failureOf } from "./server";

export interface Request<T> extends Outcome<T> {
  notices: Notice[];
  isRunning: boolean;
  progress: Progress | null;
  cancel(): void;
  again(): void;
}

interface Ending<T> extends Outcome<T> {
  question: string;
  notices?: Notice[];
}

/**
 * Asks the server, unless `takes` is null, and anew whenever `takes` changes. When `freshness` changes it asks
 * again too, but shows the old answer meanwhile, and first lets a request that is under way finish, so that a busy
 * table cannot starve it.
 */
export function useRequest<Name extends RouteName>(
  route: Name,
  takes: Takes<Name> | null,
  freshness?: unknown,
): Request<Gives<Name>> {
  const [attempt, setAttempt] = useState(0);
  const [round, setRound] = useState(0);
  const [ending, setEnding] = useState<Ending<Gives<Name>>>();
  const [progress, setProgress] = useState<Progress | null>(null);
  const running = useRef<AbortController | null>(null);
  const restUntil = useRef(0);
  const askedAt = useRef(freshness);
  const question = JSON.stringify([route, takes, attempt]);

  // `question` stands for the route and its arguments.
  useEffect(() => {
    if (!takes) return;
    const controller = new AbortController();
    running.current = controller;
    askedAt.current = freshness;
    setProgress(null);
    const start = performance.now();
    const end = (outcome: Omit<Ending<Gives<Name>>, "question">) => {
      if (controller.signal.aborted) return;
      running.current = null;
      // Keeping an answer fresh takes at most a third of the server's time.
      restUntil.current = performance.now() + 2 * (performance.now() - start);
      setEnding({ question, ...outcome });
    };
    ask(route, takes, controller.signal, setProgress).then(
      ({ result, notices }) => end({ value: result, notices }),
      (error) => end({ error: failureOf(error) }),
    );
    return () => controller.abort();
  }, [question, round]);

  useEffect(() => {
    if (!ending || running.current || askedAt.current === freshness) return;
    const timer = setTimeout(() => setRound((last) => last + 1), restUntil.current - performance.now());
    return () => clearTimeout(timer);
  }, [ending, freshness, question]);

  const current = ending?.question === question ? ending : undefined;
  return {
    value: current?.value,
    error: current?.error,
    notices: current?.notices ?? [],
    isRunning: takes !== null && !current,
    progress,
    cancel() {
      running.current?.abort();
      setEnding({ question, error: CANCELLED });
    },
    again: () => setAttempt((last) => last + 1),
  };
}

export const CANCELLED: Failure = { message: "cancelled", hint: "" };

/** For a route that takes several tables, and was asked about one. */
export function onlyTable<T>(request: Request<Outcome<T>[]>): Request<T> {
  return { ...request, value: request.value?.[0]?.value, error: request.error ?? request.value?.[0]?.error };
}
