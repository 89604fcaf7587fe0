import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { readableTime } from "../shared/commit";
import { Timeline } from "../shared/timeline";
import {
  type Activity,
  type Band,
  lengthOf,
  type Marker,
  type VersionRange,
  versionsOf,
} from "../shared/timeline_data";
import { Commit } from "./commits";
import { comparedRange, type ReportData, type ReportedCommit } from "./report_data";

const UNITS = ["rows", "bytes"] as const;
type Unit = (typeof UNITS)[number];

function activityOf(commits: ReportedCommit[], unit: Unit): Activity {
  return {
    first: commits[0]?.version ?? 0,
    added: commits.map((commit) => commit[unit]?.added ?? null),
    removed: commits.map((commit) => commit[unit]?.removed ?? null),
  };
}

function markersOf({ version, operation, parameters, tags }: ReportedCommit): Marker[] {
  const markers: Marker[] = tags.map((label) => ({ version, kind: "tag", label }));
  if (operation === "RESTORE" || operation === "REVERT") {
    const target = parameters.find(([name]) => name === "version")?.[1] ?? "";
    markers.push({ version, kind: "repair", label: `${operation.toLowerCase()} ${target}`.trim() });
  }
  return markers;
}

function unreadableBands(commits: ReportedCommit[]): Band[] {
  const bands: Band[] = [];
  for (const { version } of commits.filter(({ readable }) => !readable)) {
    const band = bands.at(-1);
    if (band?.last === version - 1) band.last = version;
    else bands.push({ kind: "unreadable", first: version, last: version });
  }
  return bands;
}

interface HistoryProps {
  data: ReportData;
  zoom?: VersionRange;
  onZoom: (range: VersionRange | undefined) => void;
}

export function History({ data, zoom, onZoom }: HistoryProps): VNode {
  const { commits, logged } = data;
  const [unit, setUnit] = useState<Unit>("rows");
  const [opened, setOpened] = useState<ReportedCommit>();
  const activity = useMemo(() => activityOf(commits, unit), [commits, unit]);
  const markers = useMemo(() => commits.flatMap(markersOf), [commits]);
  const bands = useMemo(() => unreadableBands(commits), [commits]);
  const shown = versionsOf(activity);
  const commitAt = (version: number) => commits[version - shown.first];
  const describe = (version: number) => {
    const { user = "", operation = "", time = "" } = commitAt(version) ?? {};
    return [readableTime(time), operation, user && `by ${user}`].filter(Boolean).join(" ");
  };
  return (
    <section class="card" aria-labelledby="timeline">
      <div class="bar">
        <h2 id="timeline" class="grow">
          Timeline
        </h2>
        {UNITS.map((name) => (
          <button
            key={name}
            type="button"
            class="no-print"
            aria-pressed={unit === name}
            onClick={() => setUnit(name)}
          >
            {name}
          </button>
        ))}
      </div>
      <Timeline
        activity={activity}
        unit={unit}
        markers={markers}
        bands={bands}
        view={zoom}
        onView={onZoom}
        selection={data.from === data.to ? undefined : comparedRange(data)}
        selectionLabel="compared"
        onOpen={(version) => setOpened(commitAt(version))}
        describe={describe}
      />
      <div class="opened no-print" aria-live="polite">
        {opened && <Commit commit={opened} />}
      </div>
      {lengthOf(shown) < lengthOf(logged) && (
        <p class="faint">
          Only versions {shown.first} to {shown.last} are shown. The log holds {logged.first} to {logged.last}
          .
        </p>
      )}
    </section>
  );
}
