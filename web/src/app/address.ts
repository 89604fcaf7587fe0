// All that a view shows is in its address, as in #/commit?table=orders&version=12. The token stays before the #.
import { useEffect, useState } from "preact/hooks";

export type Settings = Record<string, string | number | boolean | string[] | undefined>;

export class Address {
  readonly view: string;
  private readonly query: URLSearchParams;

  constructor(hash: string) {
    const [, view = "", query = ""] = hash.match(/^#\/?([^?]*)\??(.*)$/s) ?? [];
    this.view = view;
    this.query = new URLSearchParams(query);
  }

  text(name: string): string {
    return this.query.get(name) ?? "";
  }

  list(name: string): string[] {
    return this.query.getAll(name);
  }

  number(name: string): number | undefined {
    return /^\d{1,15}$/.test(this.text(name)) ? Number(this.text(name)) : undefined;
  }

  flag(name: string): boolean {
    return this.query.has(name);
  }

  /** The link to this view with some settings changed. An empty one is left out. */
  with(changes: Settings): string {
    const query = new URLSearchParams(this.query);
    for (const [name, value] of Object.entries(changes)) {
      query.delete(name);
      for (const item of [value].flat()) {
        if (item !== undefined && item !== "" && item !== false) query.append(name, String(item));
      }
    }
    return `#/${this.view}${query.size > 0 ? "?" : ""}${query}`;
  }
}

export function linkTo(view: string, settings: Settings = {}): string {
  return new Address(`#/${view}`).with(settings);
}

export function go(link: string): void {
  location.hash = link;
}

/** Changes some settings of the present view, as a step that Back undoes. */
export function change(changes: Settings): void {
  go(new Address(location.hash).with(changes));
}

/** The same, for a change too small to be a step of its own. */
export function adjust(changes: Settings): void {
  location.replace(new Address(location.hash).with(changes));
}

export function useAddress(): Address {
  const [address, setAddress] = useState(() => new Address(location.hash));
  useEffect(() => {
    const follow = () => setAddress(new Address(location.hash));
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return address;
}
