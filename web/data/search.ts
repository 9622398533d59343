// The search of lists and tables.

/** Whether each word of `search` is in one of the texts, in any case. */
export function matches(search: string, ...texts: readonly (string | null)[]): boolean {
  const all = texts.join("\n").toLowerCase();
  const words = search.toLowerCase().split(/\s+/);
  return words.every((word) => all.includes(word));
}
