import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { useMedia } from "./media";

const STORAGE_KEY = "upriver-theme";
const root = document.documentElement;

function chosenTheme(): string {
  return root.dataset.theme ?? "system";
}

// A browser refuses storage to a page in a sandboxed frame, as when a notebook shows a report.
function choose(theme: string): void {
  root.dataset.theme = theme;
  try {
    localStorage.setItem(STORAGE_KEY, theme);
  } catch {}
}

try {
  root.dataset.theme = localStorage.getItem(STORAGE_KEY) ?? "system";
} catch {}

function useChosenTheme(): string {
  const [theme, setTheme] = useState(chosenTheme);
  useLayoutEffect(() => {
    const observer = new MutationObserver(() => setTheme(chosenTheme()));
    observer.observe(root, { attributeFilter: ["data-theme"] });
    return () => observer.disconnect();
  }, []);
  return theme;
}

/** For what is drawn on a canvas, and so cannot follow the style sheet by itself. */
export function useDarkTheme(): boolean {
  const theme = useChosenTheme();
  const systemIsDark = useMedia("(prefers-color-scheme: dark)");
  return theme === "system" ? systemIsDark : theme === "dark";
}

export function ThemeToggle(): VNode {
  return (
    <select
      class="no-print"
      aria-label="Theme"
      value={useChosenTheme()}
      onChange={(event) => choose(event.currentTarget.value)}
    >
      <option value="system">Auto theme</option>
      <option value="light">Light</option>
      <option value="dark">Dark</option>
    </select>
  );
}
