// Light or dark. Follows the system until the user picks the other; picking the system's follows it again.

import { Cell } from "../data/cell.ts";

type Theme = "light" | "dark";

const STORAGE_KEY = "drover.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = (): Theme => (systemIsDark.matches ? "dark" : "light");

export const theme = new Cell<Theme>("light");

function apply(chosen: Theme): void {
  document.documentElement.dataset.theme = chosen;
  theme.set(chosen);
}

export function startTheme(): void {
  const follow = (): void => {
    const stored = withStorage((storage) => storage.getItem(STORAGE_KEY));
    apply(stored === "light" || stored === "dark" ? stored : systemTheme());
  };
  systemIsDark.addEventListener("change", follow);
  follow();
}

export function toggleTheme(): void {
  const other = theme.value === "dark" ? "light" : "dark";
  if (other === systemTheme()) withStorage((storage) => storage.removeItem(STORAGE_KEY));
  else withStorage((storage) => storage.setItem(STORAGE_KEY, other));
  apply(other);
}

/** A browser may forbid storage. The choice then lasts until the page is closed. */
function withStorage<Result>(use: (storage: Storage) => Result): Result | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}
