import { useMemo, useState } from "preact/hooks";
import { useTable } from "./contexts";
import type { ActivityPart } from "./routes";
import { type Request, useRequest } from "./use_request";

const FIRST_COMMITS = 500;

function joined(older: ActivityPart, newer: ActivityPart): ActivityPart {
  const renumbered = (indices: number[]) => indices.map((index) => index + older.names.length);
  return {
    first: older.first,
    added: older.added.concat(newer.added),
    changed: older.changed.concat(newer.changed),
    removed: older.removed.concat(newer.removed),
    times: older.times.concat(newer.times),
    users: older.users.concat(renumbered(newer.users)),
    operations: older.operations.concat(renumbered(newer.operations)),
    names: older.names.concat(newer.names),
  };
}

/**
 * The activity of the whole history. The newest commits come first and are read again as the table grows, and the
 * older ones are read once. `request` is whichever of the two is not done yet.
 */
export function useActivity(): { activity?: ActivityPart; request: Request<unknown> } {
  const { name: table, latest } = useTable();
  const [first] = useState(Math.max(latest - FIRST_COMMITS + 1, 0));
  const newer = useRequest("activity", { table, first }, latest);
  const hasOlder = newer.value !== undefined && newer.value.oldest < first;
  const older = useRequest("activity", hasOlder ? { table, last: first - 1 } : null);
  const activity = useMemo(
    () => (older.value && newer.value ? joined(older.value, newer.value) : newer.value),
    [older.value, newer.value],
  );
  return { activity, request: hasOlder && !older.value ? older : newer };
}
