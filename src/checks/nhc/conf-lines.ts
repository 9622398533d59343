// The lines of an nhc.conf, as NHC reads them: `target || check`, with one level of backslashes removed.

export type ConfLine = { readonly number: number; readonly typed: string; readonly quirks: readonly string[] } & (
  | { readonly kind: "comment" }
  | { readonly kind: "incomplete" }
  | { readonly kind: "check"; readonly target: string; readonly check: string }
);

export function readConfLines(text: string): ConfLine[] {
  const lines: ConfLine[] = [];
  const physical = text.split("\n");
  let number = 1;
  for (const [index, last] of physical.entries()) {
    const isFinal = index === physical.length - 1;
    if (!isFinal && continues(last)) continue;
    const typed = physical.slice(number - 1, index + 1).join("\n");
    if (!isFinal || typed !== "") lines.push(readLine(typed, number, isFinal));
    number = index + 2;
  }
  return lines;
}

function continues(line: string): boolean {
  let backslashes = 0;
  while (line[line.length - 1 - backslashes] === "\\") backslashes++;
  return backslashes % 2 === 1;
}

function readLine(typed: string, number: number, lacksNewline: boolean): ConfLine {
  const line = typed.replace(/\\(.)/gs, (_, next: string) => (next === "\n" ? "" : next)).trim();
  if (line === "" || line.startsWith("#")) {
    const swallows = /\n\s*[^#\s].*\|\|/.test(typed);
    const quirks = swallows ? ["this comment ends in a backslash, so the next line is a comment too, as in NHC"] : [];
    return { kind: "comment", number, typed, quirks };
  }
  const bars = line.indexOf("||");
  const target = line.slice(0, Math.max(bars, 0)).trim();
  // NHC evaluates the check unquoted, which folds blanks even inside quotes.
  const check = line
    .slice(bars + 2)
    .trim()
    .replace(/[ \t]+/g, " ");
  if (target === "" || check === "") return { kind: "incomplete", number, typed, quirks: [] };
  const quirks: string[] = [];
  if (lacksNewline) quirks.push("NHC never ran this line, since no newline ends it; Drover does");
  if (/\\[^\n]/.test(typed.replaceAll("\\\\", ""))) {
    quirks.push(`a single backslash is dropped, as in NHC, which leaves: ${line}; type two to keep one`);
  }
  return { kind: "check", number, typed, quirks, target, check };
}
