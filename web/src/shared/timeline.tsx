// A table's commits as a chart to zoom and brush, by pointer, touch or keyboard.
import type { RefObject, VNode } from "preact";
import { useId, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { bytes, grouped } from "./format";
import { usePrinting } from "./media";
import { Text } from "./text";
import { useDarkTheme } from "./theme";
import { ActivityCanvas, LEFT_MARGIN, PlotCanvas, RIGHT_MARGIN } from "./timeline_canvas";
import {
  type Activity,
  type Band,
  between,
  clamp,
  contains,
  fitted,
  largestIn,
  lengthOf,
  type Marker,
  type Plot,
  type VersionRange,
  versionNear,
  versionsOf,
} from "./timeline_data";
import { MarkerLanes, MarkerList, placeLabels } from "./timeline_markers";
import "./timeline.css";

/** In pixels: how far a pointer reaches for an outlier, and how far it moves before it brushes. */
const MOUSE_REACH = 6;
const FINGER_REACH = 16;
const PAPER_WIDTH = 680;
const NONE: never[] = [];
const BAND_NAMES = { unreadable: "unreadable", archived: "archived", expiring: "about to expire" };

export interface TimelineProps {
  activity: Activity;
  unit?: string;
  markers?: Marker[];
  bands?: Band[];
  plots?: Plot[];
  /** The zoom. Without `onView` the timeline keeps its own. */
  view?: VersionRange;
  onView?: (range: VersionRange | undefined) => void;
  selection?: VersionRange;
  /** What the legend calls the selection. */
  selectionLabel?: string;
  onSelect?: (range: VersionRange) => void;
  onOpen?: (version: number) => void;
  /** Who made a commit, and when. */
  describe?: (version: number) => string;
}

function useWidth(element: RefObject<HTMLElement | null>): number {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const measured = element.current;
    if (!measured) return;
    setWidth(measured.clientWidth);
    // A frame later, since redrawing changes the height that is being observed.
    const observer = new ResizeObserver(() => requestAnimationFrame(() => setWidth(measured.clientWidth)));
    observer.observe(measured);
    return () => observer.disconnect();
  }, [element]);
  return width;
}

/** All that is known of one version, in short phrases. */
function factsOf(version: number, props: TimelineProps): string[] {
  const { activity, unit = "rows", markers = NONE, bands = NONE, plots = NONE, describe } = props;
  const amounts = (["added", "changed", "removed"] as const).flatMap((name) => {
    const amount = activity[name]?.[version - activity.first];
    if (!amount) return [];
    return unit === "bytes" ? `${bytes(amount)} ${name}` : `${grouped(amount)} ${name}`;
  });
  const unknown = activity.added[version - activity.first] === null;
  const values = plots.flatMap(({ label, versions, values }) => {
    const at = versions.findLastIndex((other) => other <= version);
    if (at < 0) return [];
    const value = values[at]?.toLocaleString("en-US", { maximumSignificantDigits: 15 }) ?? "NULL";
    return `${label} = ${value}${versions[at] === version ? "" : ` at v${versions[at]}`}`;
  });
  return [
    describe?.(version) ?? "",
    amounts.join(", ") || (unknown ? `${unit} unknown` : ""),
    ...markers.filter((marker) => marker.version === version).map(({ label }) => label),
    ...bands.filter((band) => contains(band, version)).map(({ kind }) => BAND_NAMES[kind]),
    ...values,
  ].filter((fact) => fact !== "");
}

function Legend({
  activity,
  unit = "rows",
  bands = NONE,
  markers = NONE,
  selection,
  selectionLabel = "selected",
}: TimelineProps): VNode {
  const entries = new Map([["added", `${unit} added`]]);
  if (activity.changed) entries.set("changed", "changed");
  entries.set("removed", "removed");
  if (selection) entries.set("selected", selectionLabel);
  for (const { kind } of bands) entries.set(kind, BAND_NAMES[kind]);
  for (const { kind } of markers) entries.set(kind, kind);
  return (
    <div class="bar grow timeline-legend">
      {[...entries].map(([kind, name]) => (
        <span key={kind}>
          <i class={kind} />
          {name}
        </span>
      ))}
    </div>
  );
}

export function Timeline(props: TimelineProps): VNode {
  const {
    activity,
    unit = "rows",
    markers = NONE,
    bands = NONE,
    plots = NONE,
    selection,
    onSelect,
    onOpen,
  } = props;
  const root = useRef<HTMLDivElement>(null);
  const helpId = useId();
  const printing = usePrinting();
  const dark = useDarkTheme() && !printing;
  const screenWidth = useWidth(root);
  const width = printing ? PAPER_WIDTH : screenWidth;
  const chartWidth = Math.max(width - LEFT_MARGIN - RIGHT_MARGIN, 1);

  const [ownView, setOwnView] = useState<VersionRange>();
  const all = versionsOf(activity);
  const zoomed = props.onView ? props.view : ownView;
  const view = zoomed ? fitted(zoomed.first, lengthOf(zoomed), all) : all;
  const length = lengthOf(view);
  const show = (range: VersionRange) =>
    (props.onView ?? setOwnView)(lengthOf(range) < lengthOf(all) ? range : undefined);

  const [pointedAt, setPointedAt] = useState<number>();
  const cursor = clamp(pointedAt ?? selection?.last ?? view.last, view);
  /** Where the brush started, while there is one. */
  const [anchor, setAnchor] = useState<number>();
  const press = useRef<{ x: number; version: number; dragged: boolean } | undefined>(undefined);

  const zoom = (factor: number) => {
    const wanted = Math.ceil(length * factor);
    show(fitted(cursor - Math.floor(((cursor - view.first + 0.5) / length) * wanted), wanted, all));
  };
  const pan = (direction: number) =>
    show(fitted(view.first + direction * Math.ceil(length / 2), length, all));
  const moveTo = (wanted: number) => {
    const version = clamp(wanted, all);
    setPointedAt(version);
    if (!contains(view, version))
      show(fitted(version < view.first ? version : version - length + 1, length, all));
  };
  const open = (version: number) => {
    setPointedAt(version);
    onOpen?.(version);
  };
  const brush = (range: VersionRange) => {
    setAnchor(undefined);
    show(range);
    onSelect?.(range);
  };

  const reachOf = (event: PointerEvent) => (event.pointerType === "mouse" ? MOUSE_REACH : FINGER_REACH);
  const versionAt = (event: PointerEvent, reach: number) => {
    const x = event.clientX - (root.current?.getBoundingClientRect().left ?? 0) - LEFT_MARGIN;
    return versionNear(activity, view, x / chartWidth, reach / chartWidth);
  };
  const onPointerDown = (event: PointerEvent) => {
    if (event.button !== 0) return;
    (event.currentTarget as HTMLElement).setPointerCapture(event.pointerId);
    press.current = { x: event.clientX, version: versionAt(event, 0), dragged: false };
  };
  const onPointerMove = (event: PointerEvent) => {
    const start = press.current;
    if (start && Math.abs(event.clientX - start.x) > reachOf(event)) start.dragged = true;
    if (start?.dragged) setAnchor(start.version);
    setPointedAt(versionAt(event, start?.dragged ? 0 : reachOf(event)));
  };
  const onPointerCancel = () => {
    press.current = undefined;
    setAnchor(undefined);
  };
  const onPointerUp = (event: PointerEvent) => {
    const start = press.current;
    onPointerCancel();
    if (!start) return;
    if (start.dragged) brush(between(start.version, versionAt(event, 0)));
    else if (event.pointerType === "mouse") open(versionAt(event, MOUSE_REACH));
    // A finger cannot hover, so a tap only points, and the button under the chart opens.
    else setPointedAt(versionAt(event, FINGER_REACH));
  };

  const onKeyDown = (event: KeyboardEvent) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const move = (version: number) => {
      setAnchor(event.shiftKey ? (anchor ?? cursor) : undefined);
      moveTo(version);
    };
    const leap = Math.ceil(length / 10);
    const actions: Record<string, () => void> = {
      ArrowLeft: () => move(cursor - 1),
      ArrowRight: () => move(cursor + 1),
      PageUp: () => move(cursor - leap),
      PageDown: () => move(cursor + leap),
      Home: () => move(view.first),
      End: () => move(view.last),
      l: () => move(largestIn(activity, view)),
      Enter: () => (anchor === undefined ? open(cursor) : brush(between(anchor, cursor))),
      Escape: () => (anchor === undefined ? show(all) : setAnchor(undefined)),
      "+": () => zoom(0.5),
      "=": () => zoom(0.5),
      "-": () => zoom(2),
    };
    const action = actions[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  };

  const xOf = (version: number) => LEFT_MARGIN + ((version - view.first + 0.5) / length) * chartWidth;
  const shade = (range: VersionRange, kind: string) => {
    if (range.last < view.first || range.first > view.last) return null;
    const left = xOf(clamp(range.first, view) - 0.5);
    const right = xOf(clamp(range.last, view) + 0.5);
    return (
      <div class={`shade ${kind}`} style={{ left: `${left}px`, width: `${Math.max(right - left, 2)}px` }} />
    );
  };
  const { inView, labels, poles } = useMemo(() => {
    const inView = markers
      .filter(({ version }) => contains(view, version))
      .sort((a, b) => a.version - b.version);
    const kindByPixel = new Map(inView.map(({ version, kind }) => [Math.round(xOf(version)), kind]));
    const poles = [...kindByPixel].map(([x, kind]) => (
      <div key={x} class={`pole ${kind}`} style={{ left: `${x - 1}px` }} />
    ));
    return { inView, labels: placeLabels(inView, xOf, width), poles };
  }, [markers, view.first, view.last, width]);

  const frame = { view, width, dark };
  const facts = factsOf(cursor, props);
  const isWhole = length === lengthOf(all);
  return (
    <div class="timeline" ref={root}>
      <div class="bar">
        <Legend {...props} />
        <div class="bar timeline-buttons no-print">
          <button type="button" onClick={() => setPointedAt(largestIn(activity, view))}>
            Largest
          </button>
          <button
            type="button"
            aria-label="Earlier"
            disabled={view.first === all.first}
            onClick={() => pan(-1)}
          >
            ‹
          </button>
          <button type="button" aria-label="Later" disabled={view.last === all.last} onClick={() => pan(1)}>
            ›
          </button>
          <button type="button" aria-label="Zoom in" disabled={length === 1} onClick={() => zoom(0.5)}>
            +
          </button>
          <button type="button" aria-label="Zoom out" disabled={isWhole} onClick={() => zoom(2)}>
            −
          </button>
          <button type="button" aria-label="Show all versions" disabled={isWhole} onClick={() => show(all)}>
            All
          </button>
        </div>
      </div>
      <div class="timeline-body" style={{ width: `${width}px` }}>
        {labels && <MarkerLanes labels={labels} xOf={xOf} width={width} onChoose={open} />}
        <div
          class="timeline-chart"
          role="slider"
          tabIndex={0}
          aria-label="Timeline of commits"
          aria-describedby={helpId}
          aria-valuemin={view.first}
          aria-valuemax={view.last}
          aria-valuenow={cursor}
          aria-valuetext={[`Version ${cursor}`, ...facts].join(", ")}
          onKeyDown={onKeyDown}
          onPointerDown={onPointerDown}
          onPointerMove={onPointerMove}
          onPointerUp={onPointerUp}
          onPointerCancel={onPointerCancel}
        >
          <div class="timeline-shades">
            {selection && shade(selection, "selected")}
            {bands.map((band) => shade(band, band.kind))}
            {poles}
            {anchor !== undefined && shade(between(anchor, cursor), "brush")}
            {shade(between(cursor, cursor), "cursor no-print")}
          </div>
          <ActivityCanvas activity={activity} unit={unit} frame={frame} />
          {plots.map((plot) => (
            <div key={plot.label} class="timeline-plot">
              <code>
                <Text value={plot.label} code />
              </code>
              <PlotCanvas plot={plot} frame={frame} />
            </div>
          ))}
        </div>
      </div>
      <div class="timeline-readout no-print">
        {onOpen ? (
          <button type="button" onClick={() => open(cursor)}>
            Open v{cursor}
          </button>
        ) : (
          <b>v{cursor}</b>
        )}
        <p>
          {facts.map((fact, i) => (
            <span key={i}>
              {i > 0 && " · "}
              <Text value={fact} />
            </span>
          ))}
        </p>
      </div>
      {!labels && <MarkerList markers={inView} showAll={printing} onChoose={open} />}
      <p id={helpId} class="timeline-help faint no-print">
        Drag to zoom.{" "}
        <span class="keys">
          Arrows move, Shift extends, Enter opens, L finds the largest, + and − zoom, Esc shows all.
        </span>
      </p>
    </div>
  );
}
