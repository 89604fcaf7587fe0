import { useMemo } from "preact/hooks";
import { Timeline } from "../shared/timeline";
import type { Marker, Plot, VersionRange } from "../shared/timeline_data";
import { type Address, adjust, change, go } from "./address";
import { useTable } from "./contexts";
import { AddressForm, Field, setting } from "./controls";
import { ofCommits, standingOf, suspectsOf } from "./findings";
import type { ActivityPart, Branch, Finding, Reach } from "./routes";
import { Answered } from "./status";
import { timeText } from "./time";
import { useRequest } from "./use_request";

const REPAIRS = ["REVERT", "RESTORE", "REPAIR", "FSCK"];

function markersOf(
  activity: ActivityPart,
  reach?: Reach,
  branches?: Branch[],
  findings?: Finding[],
): Marker[] {
  const markers: Marker[] = [];
  for (const { name, version } of reach?.tags ?? []) markers.push({ version, kind: "tag", label: name });
  for (const { name, base_version: version } of branches ?? []) {
    if (version !== null) markers.push({ version, kind: "branch", label: name });
  }
  for (const suspect of suspectsOf("", ofCommits(findings))) {
    markers.push({
      version: suspect.version,
      kind: "finding",
      label: standingOf(suspect).toLowerCase(),
    });
  }
  activity.operations.forEach((index, i) => {
    const label = activity.names[index] ?? "";
    if (REPAIRS.includes(label)) markers.push({ version: activity.first + i, kind: "repair", label });
  });
  return markers.filter(({ version }) => version >= activity.first);
}

function useRange(address: Address, firstName: string, lastName: string): VersionRange | undefined {
  const [first, last] = [address.number(firstName), address.number(lastName)];
  return useMemo(
    () => (first !== undefined && last !== undefined && first <= last ? { first, last } : undefined),
    [first, last],
  );
}

interface HistoryChartProps {
  address: Address;
  activity: ActivityPart;
  reach?: Reach;
  branches?: Branch[];
  findings?: Finding[];
}

export function HistoryChart({ address, activity, reach, branches, findings }: HistoryChartProps) {
  const table = useTable();
  const aggregates = address.text("plot");
  const trend = useRequest(
    "trend",
    aggregates ? { table: table.name, aggregates, where: address.text("plotWhere") } : null,
    table.latest,
  );
  const plots: Plot[] | undefined = useMemo(
    () =>
      trend.value?.map(({ label, versions, values }) => ({
        label,
        versions,
        values: values.map((value) => (value && Number.isFinite(Number(value)) ? Number(value) : null)),
      })),
    [trend.value],
  );
  const blank = plots?.filter(({ values }) => values.every((value) => value === null)) ?? [];
  const markers = useMemo(
    () => markersOf(activity, reach, branches, findings),
    [activity, reach, branches, findings],
  );
  const describe = (version: number) => {
    const i = version - activity.first;
    const [operation, user] = [activity.operations[i], activity.users[i]].map(
      (at) => activity.names[at ?? -1],
    );
    return `${operation ?? ""}${user ? ` by ${user}` : ""}, ${timeText(activity.times[i] ?? null)}`;
  };
  const measure = table.columns?.findLast(({ type }) => /^(decimal|double|float)/.test(type))?.name;

  return (
    <>
      <Timeline
        activity={activity}
        markers={markers}
        bands={reach?.bands}
        plots={plots}
        view={useRange(address, "left", "right")}
        onView={(range) => adjust({ left: range?.first, right: range?.last })}
        selection={useRange(address, "since", "until")}
        onSelect={({ first, last }) => change({ since: first, until: last, top: undefined })}
        onOpen={(version) => go(table.link("commit", { version }))}
        describe={describe}
      />
      <details class="plotting" open={aggregates !== ""}>
        <summary>Plot an aggregate over the versions</summary>
        <AddressForm label="Plot an aggregate">
          <Field
            label="Aggregates"
            {...setting(address, "plot")}
            example={measure ? `sum(${measure}), count(*)` : "count(*)"}
            size="wide"
            code
          />
          <Field
            label="Of the rows where"
            {...setting(address, "plotWhere")}
            example="all rows"
            size="wide"
            code
          />
          <button type="submit">Plot</button>
        </AddressForm>
      </details>
      <Answered request={trend} doing="Computing it for each version" quiet />
      {blank.map(({ label }) => (
        <p key={label} class="note faint">
          <code>{label}</code> gives no numbers to plot.
        </p>
      ))}
    </>
  );
}
