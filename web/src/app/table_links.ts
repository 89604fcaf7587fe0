import { linkTo, type Settings } from "./address";

/** The key in the address of each table's last view. The views that are about no one table have none in theirs. */
export const chosenKeys = new Map<string, string[]>();

/** A link to a view of `settings.table`, with the key that was chosen for it. */
export function linkToTable(view: string, settings: Settings): string {
  return linkTo(view, { key: chosenKeys.get(String(settings.table)), ...settings });
}
