import { useEffect, useState } from "preact/hooks";
import type { Outcome } from "./routes";
import { ask, failureOf } from "./server";

const LEAST_PAUSE_MS = 1500;

/** Keeps asking for these tables' latest versions, or those of their `branch`, while the page can be seen. */
export function useLatest(tables: string[], { wakeUp = 0, branch = "" } = {}): Map<string, Outcome<number>> {
  const [latest, setLatest] = useState(new Map<string, Outcome<number>>());

  useEffect(() => {
    const controller = new AbortController();
    let timer: ReturnType<typeof setTimeout>;
    let last: Outcome<number>[] = [];
    async function poll() {
      const start = performance.now();
      if (!document.hidden || last.length === 0) {
        const known = last.map(({ value }) => String(value ?? 0));
        const outcomes = await ask("latest", { tables, known, branch }, controller.signal).then(
          ({ result }) => result,
          (error) => {
            const { message, hint } = failureOf(error);
            return tables.map((_, i) => ({ value: last[i]?.value, error: { message, hint } }));
          },
        );
        if (controller.signal.aborted) return;
        if (JSON.stringify(outcomes) !== JSON.stringify(last)) {
          setLatest(new Map(tables.map((table, i) => [table, outcomes[i] ?? {}])));
        }
        last = outcomes;
      }
      // A slow store is asked less often.
      timer = setTimeout(poll, Math.max(LEAST_PAUSE_MS, 5 * (performance.now() - start)));
    }
    poll();
    return () => {
      controller.abort();
      clearTimeout(timer);
    };
  }, [JSON.stringify(tables), branch, wakeUp]);

  return latest;
}
