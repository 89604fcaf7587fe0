import { useEffect, useRef, useState } from "preact/hooks";
import type { Gives, Outcome } from "./routes";
import { ask, failureOf } from "./server";

type SurveyRoute = "recent" | "findings" | "reach";
export type Survey<Name extends SurveyRoute> = Map<string, Gives<Name>[number]>;

const TABLES_PER_REQUEST = 10;

/**
 * Asks about each of the tables, in their order and a few at a time. It asks again about one whose version in
 * `latest` has moved since it was first seen.
 */
export function useSurvey<Name extends SurveyRoute>(
  route: Name,
  tables: string[],
  latest: Map<string, Outcome<number>>,
): Survey<Name> {
  const [survey, setSurvey] = useState<Survey<Name>>(new Map());
  const versions = useRef(new Map<string, number>());
  const asked = useRef(new Set<string>());
  const running = useRef<AbortController | null>(null);

  useEffect(() => () => running.current?.abort(), []);

  useEffect(() => {
    for (const [table, { value }] of latest) {
      if (value === undefined) continue;
      if ((versions.current.get(table) ?? value) !== value) asked.current.delete(table);
      versions.current.set(table, value);
    }
    const batch = tables.filter((table) => !asked.current.has(table)).slice(0, TABLES_PER_REQUEST);
    if (running.current || batch.length === 0) return;
    const controller = new AbortController();
    running.current = controller;
    for (const table of batch) asked.current.add(table);
    ask<SurveyRoute>(route, { tables: batch }, controller.signal)
      .then(
        ({ result }) => result,
        (error) => batch.map(() => ({ error: failureOf(error) })),
      )
      .then((outcomes) => {
        if (controller.signal.aborted) return;
        running.current = null;
        const answers = batch.map((table, i) => [table, outcomes[i] ?? {}] as const);
        setSurvey((known) => new Map([...known, ...answers]) as Survey<Name>);
      });
  });

  return survey;
}
