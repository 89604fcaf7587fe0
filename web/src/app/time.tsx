// Times are shown in the server's zone, which is also the one that it reads the user's times in.

type Instant = string | number | null;

let format = formatFor("UTC");

function formatFor(timeZone: string): Intl.DateTimeFormat {
  // The Swedish format is that of ISO 8601.
  const digits = "2-digit";
  const date = { year: "numeric", month: digits, day: digits } as const;
  const time = { hour: digits, minute: digits, second: digits } as const;
  return new Intl.DateTimeFormat("sv-SE", { ...date, ...time, timeZone, timeZoneName: "short" });
}

export function showTimesIn(zone: string): void {
  try {
    format = formatFor(zone);
  } catch {
    // The browser does not know that zone. Every time names the zone that it is in.
  }
}

export function timeText(instant: Instant): string {
  const date = new Date(instant ?? Number.NaN);
  return Number.isNaN(date.getTime()) ? String(instant ?? "at an unknown time") : format.format(date);
}

/** Makes a time in whole seconds, as `timeText` shows them, the last instant of that second. */
export function throughItsSecond(text: string): string {
  return text.replace(/^\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?![.\d])/, "$&.999999");
}

const UNITS: [Intl.RelativeTimeFormatUnit, number][] = [
  ["year", 365 * 86_400_000],
  ["month", 30 * 86_400_000],
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
];
const relative = new Intl.RelativeTimeFormat("en");

export function Ago({ instant }: { instant: Instant }) {
  const elapsed = Date.now() - new Date(instant ?? Number.NaN).getTime();
  if (Number.isNaN(elapsed) || elapsed < -60_000) return <span>{timeText(instant)}</span>;
  const [unit, length] = UNITS.find(([, length]) => elapsed >= length) ?? [];
  const text = unit && length ? relative.format(-Math.floor(elapsed / length), unit) : "just now";
  return <span title={timeText(instant)}>{text}</span>;
}
