// The drawings of the timeline. They only draw: the timeline itself takes the pointer and the keys.
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { bytes, compact, grouped } from "./format";
import { type Activity, barsOf, lengthOf, type Plot, type VersionRange } from "./timeline_data";
import "uplot/dist/uPlot.min.css";

/** The margins of every drawing, in pixels, so that the versions of all of them line up. */
export const LEFT_MARGIN = 62;
export const RIGHT_MARGIN = 14;
export const CHART_FONT = "12px system-ui, sans-serif";
const NARROWEST_BAR = 3;
/** A bar is at least this share of the chart's height, or a small commit beside a large one would vanish. */
const SHORTEST_BAR = 0.015;
const WHOLE_STEPS = Array.from({ length: 19 }, (_, power) =>
  [1, 2, 5].map((step) => step * 10 ** power),
).flat();
const BYTE_STEPS = Array.from({ length: 60 }, (_, power) => 2 ** power);

export interface Frame {
  view: VersionRange;
  width: number;
  dark: boolean;
}

type Colour = (variable: string) => string;

interface Drawing {
  height: number;
  data: uPlot.AlignedData;
  series: uPlot.Series[];
  range?: uPlot.Scale.Range;
  axis: uPlot.Axis;
}

function Canvas({
  frame,
  inputs,
  draw,
}: {
  frame: Frame;
  inputs: unknown[];
  draw: (colour: Colour) => Drawing;
}): VNode {
  const holder = useRef<HTMLDivElement>(null);
  const { view, width, dark } = frame;
  useLayoutEffect(() => {
    const element = holder.current;
    if (!element || width === 0) return;
    element.style.colorScheme = dark ? "dark" : "light";
    const colour: Colour = (variable) => {
      element.style.color = `var(${variable})`;
      return getComputedStyle(element).color;
    };
    const { height, data, series, range, axis } = draw(colour);
    const look = { font: CHART_FONT, stroke: colour("--faint"), ticks: { show: false } };
    const options: uPlot.Options = {
      width,
      height,
      padding: [8, RIGHT_MARGIN, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: { x: { time: false, range: [view.first - 0.5, view.last + 0.5] }, y: range ? { range } : {} },
      series: [{}, ...series],
      axes: [
        {
          ...look,
          size: 24,
          space: 70,
          incrs: WHOLE_STEPS,
          grid: { show: false },
          values: (_, ticks) => ticks.map((tick) => `v${tick}`),
        },
        { ...look, size: LEFT_MARGIN, space: 26, grid: { stroke: colour("--line"), width: 1 }, ...axis },
      ],
    };
    const chart = new uPlot(options, data, element);
    return () => chart.destroy();
  }, [view.first, view.last, width, dark, ...inputs]);
  return <div class="timeline-canvas" ref={holder} />;
}

export function ActivityCanvas({
  activity,
  unit,
  frame,
}: {
  activity: Activity;
  unit: string;
  frame: Frame;
}): VNode {
  const draw = (colour: Colour): Drawing => {
    const bars = barsOf(
      activity,
      frame.view,
      Math.max(1, (frame.width - LEFT_MARGIN - RIGHT_MARGIN) / NARROWEST_BAR),
    );
    const top = Math.max(1, ...bars.addedOrChanged);
    const bottom = Math.max(0, ...bars.removed);
    const shortest = (top + bottom) * SHORTEST_BAR;
    const visible = (sizes: number[], sign: number) =>
      sizes.map((size) => (size > 0 ? sign * Math.max(size, shortest) : null));
    const isBarPerCommit = bars.middles.length === lengthOf(frame.view);
    const paths = uPlot.paths.bars?.({ size: [isBarPerCommit ? 0.8 : 1, 36, 2] });
    const tick = unit === "bytes" ? (size: number) => bytes(size).replace(".0", "") : compact;
    return {
      height: 170,
      data: [
        bars.middles,
        visible(bars.addedOrChanged, 1),
        visible(bars.added, 1),
        visible(bars.removed, -1),
      ],
      series: [activity.changed ? "--upd" : "--add", "--add", "--del"].map((variable) => ({
        fill: colour(variable),
        width: 0,
        paths,
        points: { show: false },
      })),
      range: [-bottom - 2 * shortest, top + 2 * shortest],
      axis: {
        incrs: unit === "bytes" ? BYTE_STEPS : WHOLE_STEPS,
        values: (_, ticks) => ticks.map((size) => `${size < 0 ? "−" : ""}${tick(Math.abs(size))}`),
      },
    };
  };
  return <Canvas frame={frame} inputs={[activity, unit]} draw={draw} />;
}

/** Short labels, unless they would make two ticks read the same. */
function tickLabels(ticks: number[]): string[] {
  const short = ticks.map(compact);
  return new Set(short).size === ticks.length ? short : ticks.map(grouped);
}

export function PlotCanvas({ plot, frame }: { plot: Plot; frame: Frame }): VNode {
  const draw = (colour: Colour): Drawing => ({
    height: 120,
    data: [plot.versions, plot.values],
    series: [{ stroke: colour("--accent"), width: 2, points: { fill: colour("--accent") } }],
    // From the left edge, so that a long label runs into the chart and never loses its first digits.
    axis: { align: 1, gap: LEFT_MARGIN, values: (_, ticks) => tickLabels(ticks) },
  });
  return <Canvas frame={frame} inputs={[plot]} draw={draw} />;
}
