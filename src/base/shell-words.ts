// Splits one simple shell command into its words, where that needs no shell. Nothing is ever run.

import { evaluateArithmetic } from "./shell-arithmetic.ts";

export const ASSIGNMENT = /^([A-Za-z_]\w*)=(.*)$/s;

const MAX_WORD_LENGTH = 16_384;
const EXPANSION = String.raw`\$\(\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\)|\$\{\w+\}|\$[A-Za-z_]\w*`;
const PIECE = new RegExp(String.raw`'[^']*'|"(?:[^"\\]|\\.)*"|\\.|${EXPANSION}|.`, "gs");
const QUOTED_PIECE = new RegExp(String.raw`\\[$\x60"\\]|${EXPANSION}|.`, "gs");

/** Undefined if it takes a shell: for a pipe, a substitution, an unknown variable or an open quote. */
export function shellWords(line: string, variables: ReadonlyMap<string, string>): string[] | undefined {
  const words: string[] = [];
  let word: string | undefined;
  let afterBlank = true;
  const endWord = (): void => {
    if (word !== undefined) words.push(word);
    word = undefined;
  };
  for (const { 0: piece, index } of line.matchAll(PIECE)) {
    if (piece === "#" && afterBlank) break;
    afterBlank = piece === " " || piece === "\t";
    if (afterBlank) {
      endWord();
      continue;
    }
    if (isSyntax(piece, line.slice(index + 1), word)) return undefined;
    const value = expand(piece, variables);
    if (value === undefined || (word ?? "").length + value.length > MAX_WORD_LENGTH) return undefined;
    const isAssigning = ASSIGNMENT.test(word ?? "") && words.every((one) => one === "export" || ASSIGNMENT.test(one));
    if (!piece.startsWith("$") || isAssigning) {
      word = (word ?? "") + value;
      continue;
    }
    for (const [position, field] of value.split(/\s+/).entries()) {
      if (position > 0) endWord();
      if (field !== "") word = (word ?? "") + field;
    }
  }
  endWord();
  return words;
}

function isSyntax(piece: string, rest: string, word: string | undefined): boolean {
  if (piece === "$") return /^[\w({'"?$!#*@-]/.test(rest);
  if (piece === "{") return /^[^\s}]*(,|\.\.)[^\s}]*\}/.test(rest);
  if (piece === "~") return word === undefined || /[=:]$/.test(word);
  return /^[|&;<>()`'"]$/.test(piece);
}

function expand(piece: string, variables: ReadonlyMap<string, string>): string | undefined {
  if (piece.length === 1) return piece;
  if (piece.startsWith("\\")) return piece.slice(1);
  if (piece.startsWith("'")) return piece.slice(1, -1);
  if (piece.startsWith("$((")) return evaluateArithmetic(piece.slice(3, -2), variables)?.toString();
  if (piece.startsWith("$")) return variables.get(piece.replace(/[${}]/g, ""));
  const inside = piece.slice(1, -1);
  const parts = [...inside.matchAll(QUOTED_PIECE)].map(({ 0: part, index }) => {
    const substitutes = part === "`" || (part === "$" && /[\w({?$!#*@-]/.test(inside.charAt(index + 1)));
    return substitutes ? undefined : expand(part, variables);
  });
  return parts.includes(undefined) ? undefined : parts.join("");
}

export function shellQuote(word: string): string {
  return `'${word.replaceAll("'", `'\\''`)}'`;
}
