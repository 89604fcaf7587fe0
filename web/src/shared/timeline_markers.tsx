// The labels of the timeline's markers. None is dropped: if they do not fit above the chart, they are listed.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { grouped } from "./format";
import { Text } from "./text";
import { CHART_FONT } from "./timeline_canvas";
import type { Marker } from "./timeline_data";

const MOST_LANES = 4;
const LANE_HEIGHT = 24;
const LABEL_PADDING = 14;
const MOST_PLACED = 60;
const FIRST_LISTED = 12;

export interface PlacedLabel {
  marker: Marker;
  lane: number;
  left: number;
  /** The label ends at its pole, since it would leave the chart if it started there. */
  flipped: boolean;
}

const ruler = document.createElement("canvas").getContext("2d");

/** Puts each label in the first lane that has room. Nothing if one of them finds none. */
export function placeLabels(
  markers: Marker[],
  xOf: (version: number) => number,
  width: number,
): PlacedLabel[] | undefined {
  if (!ruler || markers.length > MOST_PLACED) return undefined;
  ruler.font = CHART_FONT;
  const laneEnds: number[] = Array(MOST_LANES).fill(0);
  const placed: PlacedLabel[] = [];
  for (const marker of markers) {
    const size = ruler.measureText(marker.label).width + LABEL_PADDING;
    const x = xOf(marker.version);
    const flipped = x + size > width;
    const left = flipped ? x - size : x;
    const lane = laneEnds.findIndex((end) => end <= left);
    if (lane < 0) return undefined;
    laneEnds[lane] = left + size + 2;
    placed.push({ marker, lane, left, flipped });
  }
  return placed;
}

interface LabelProps {
  onChoose: (version: number) => void;
}

export function MarkerLanes({
  labels,
  xOf,
  width,
  onChoose,
}: LabelProps & { labels: PlacedLabel[]; xOf: (version: number) => number; width: number }): VNode {
  const lanes = Math.max(0, ...labels.map(({ lane }) => lane + 1));
  return (
    <div class="timeline-lanes" style={{ height: `${lanes * LANE_HEIGHT}px` }}>
      {labels.map(({ marker: { version, kind, label }, lane, flipped }, i) => {
        const side = flipped ? { right: `${width - xOf(version) - 1}px` } : { left: `${xOf(version) - 1}px` };
        return (
          <div
            key={i}
            class={`flag ${kind}${flipped ? " flipped" : ""}`}
            style={{ ...side, height: `${(lane + 1) * LANE_HEIGHT}px` }}
          >
            <button
              type="button"
              aria-label={`${label}, ${kind} at version ${version}`}
              onClick={() => onChoose(version)}
            >
              <Text value={label} />
            </button>
          </div>
        );
      })}
    </div>
  );
}

export function MarkerList({
  markers,
  showAll,
  onChoose,
}: LabelProps & { markers: Marker[]; showAll: boolean }): VNode {
  const [opened, setOpened] = useState(false);
  const listed = opened || showAll ? markers : markers.slice(-FIRST_LISTED);
  return (
    <div class="bar timeline-list">
      {listed.length < markers.length && (
        <button type="button" onClick={() => setOpened(true)}>
          Show {grouped(markers.length - listed.length)} earlier
        </button>
      )}
      {listed.map(({ version, kind, label }, i) => (
        <button key={i} type="button" class={kind} onClick={() => onChoose(version)}>
          <span class="faint">v{version}</span> <Text value={label} />
        </button>
      ))}
    </div>
  );
}
