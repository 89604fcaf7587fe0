// What the timeline shows, and the arithmetic that fits any number of commits into its pixels.

/** Both ends are included. */
export interface VersionRange {
  first: number;
  last: number;
}

/** Index `i` of each list is version `first + i`. Null is unknown. */
export interface Activity {
  first: number;
  added: (number | null)[];
  removed: (number | null)[];
  changed?: (number | null)[];
}

export interface Marker {
  version: number;
  kind: "tag" | "branch" | "repair" | "finding";
  label: string;
}

export interface Band extends VersionRange {
  kind: "unreadable" | "archived" | "expiring";
}

export interface Plot {
  label: string;
  /** Ascending, and perhaps with gaps. */
  versions: number[];
  values: (number | null)[];
}

export function lengthOf({ first, last }: VersionRange): number {
  return last - first + 1;
}

export function clamp(version: number, { first, last }: VersionRange): number {
  return Math.max(first, Math.min(version, last));
}

export function between(a: number, b: number): VersionRange {
  return { first: Math.min(a, b), last: Math.max(a, b) };
}

export function contains({ first, last }: VersionRange, version: number): boolean {
  return first <= version && version <= last;
}

export function versionsOf(activity: Activity): VersionRange {
  return { first: activity.first, last: activity.first + Math.max(activity.added.length, 1) - 1 };
}

/** `length` versions from about `first`, moved or cut so as to lie within `all`. */
export function fitted(first: number, length: number, all: VersionRange): VersionRange {
  const kept = Math.max(1, Math.min(Math.round(length), lengthOf(all)));
  const start = clamp(Math.round(first), { first: all.first, last: all.last - kept + 1 });
  return { first: start, last: start + kept - 1 };
}

/** How far a commit's bar reaches, up or down. */
export function sizeOf({ first, added, removed, changed }: Activity, version: number): number {
  const i = version - first;
  return Math.max((added[i] ?? 0) + (changed?.[i] ?? 0), removed[i] ?? 0);
}

export function largestIn(activity: Activity, range: VersionRange): number {
  let largest = range.first;
  for (let version = range.first; version <= range.last; version++) {
    if (sizeOf(activity, version) > sizeOf(activity, largest)) largest = version;
  }
  return largest;
}

export interface Bars {
  middles: number[];
  added: number[];
  addedOrChanged: number[];
  removed: number[];
}

/** At most `most` bars. One that stands for several commits takes their maximum, so an outlier keeps its height. */
export function barsOf({ first, added, removed, changed }: Activity, view: VersionRange, most: number): Bars {
  const bars: Bars = { middles: [], added: [], addedOrChanged: [], removed: [] };
  const step = Math.ceil(lengthOf(view) / most);
  for (let start = view.first; start <= view.last; start += step) {
    let [mostAdded, mostAbove, mostRemoved] = [0, 0, 0];
    for (let i = start - first; i <= Math.min(start + step - 1, view.last) - first; i++) {
      mostAdded = Math.max(mostAdded, added[i] ?? 0);
      mostAbove = Math.max(mostAbove, (added[i] ?? 0) + (changed?.[i] ?? 0));
      mostRemoved = Math.max(mostRemoved, removed[i] ?? 0);
    }
    bars.middles.push((start + Math.min(start + step - 1, view.last)) / 2);
    bars.added.push(mostAdded);
    bars.addedOrChanged.push(mostAbove);
    bars.removed.push(mostRemoved);
  }
  return bars;
}

/** The version at a fraction of the view's width, or a much larger commit within `reach`, also a fraction. */
export function versionNear(activity: Activity, view: VersionRange, fraction: number, reach: number): number {
  const at = (place: number) => clamp(view.first + Math.floor(place * lengthOf(view)), view);
  const exact = at(fraction);
  if (reach * lengthOf(view) < 0.5) return exact;
  const largest = largestIn(activity, { first: at(fraction - reach), last: at(fraction + reach) });
  return sizeOf(activity, largest) > 2 * sizeOf(activity, exact) ? largest : exact;
}
