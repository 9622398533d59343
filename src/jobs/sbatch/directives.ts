// Finds the options in a script's #SBATCH lines, by sbatch's own rules of where they count and how they are quoted.

import { BadOption, readSbatchWords, type SbatchOption } from "../../contracts/sbatch-options.ts";
import type { Text } from "../jdl/description.ts";
import { type Findings, fail, type Place, type Source } from "../jdl/source.ts";

export interface Directive extends SbatchOption, Place {}

const MARK = /^#(SBATCH|SLURM(?=\s))/;
const MAX_WORDS = 2000;
const PIECE = /\s+|\\.?|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s\\"'#]+|["'#]/g;

export function isBatchScript({ text }: Source): boolean {
  return /^\s*#!\s*\//.test(text) || /^\ufeff?#SBATCH\s/m.test(text);
}

export function readDirectives(source: Source, findings: Findings): Directive[] {
  if (!/^\s*#!/.test(source.text)) fail({ source, offset: 1 }, "a batch script starts with a line such as #!/bin/bash");
  const words: Text[] = [];
  let afterCommand = false;
  for (const { 0: line, index: offset } of source.text.matchAll(/[^\n\ufeff]+/g)) {
    const mark = afterCommand ? undefined : MARK.exec(line)?.[0];
    if (mark !== undefined) addWords(words, line.slice(mark.length), { source, offset: offset + mark.length });
    const cause = mark === undefined ? whyIgnored(line, afterCommand) : undefined;
    if (cause !== undefined) findings.warnings.add({ source, offset }, `this line is ignored${cause}`);
    afterCommand ||= /^\s*[^\s#]/.test(line);
  }
  const placeOf = (index: number): Place => ({ source, offset: words[index]?.offset ?? 0 });
  try {
    const options = readSbatchWords(words.map(({ text }) => text));
    return options.map(({ name, value, index }) => ({ name, value, ...placeOf(index) }));
  } catch (error) {
    if (!(error instanceof BadOption)) throw error;
    return fail(placeOf(error.index), error.message);
  }
}

/** For a line that looks as if it were meant to count. */
function whyIgnored(line: string, afterCommand: boolean): string | undefined {
  if (/^#(PBS|BSUB)\s+-/.test(line)) return ": only #SBATCH lines are read";
  if (!/^\s*#SBATCH\s+-/i.test(line)) return undefined;
  return `, as by sbatch: ${afterCommand ? "it comes after the first command" : "#SBATCH must start the line, in capitals"}`;
}

/** No variable is put in, a backslash protects within either quote, and # starts a comment even within a word. */
function addWords(words: Text[], line: string, { source, offset }: Place): void {
  let inWord = false;
  for (const { 0: piece, index } of line.matchAll(PIECE)) {
    const place = { source, offset: offset + index };
    if (piece === "#") return;
    if (piece === '"' || piece === "'") fail(place, `this ${piece} is not closed`);
    if (/^\s/.test(piece)) {
      inWord = false;
      continue;
    }
    if (!inWord && /^(hetjob|packjob|:)$/i.test(piece)) fail(place, "Drover does not run heterogeneous jobs");
    const text = (/^["']/.test(piece) ? piece.slice(1, -1) : piece).replace(/\\(.?)/g, "$1");
    const start = (inWord && words.pop()) || { ...place, text: "" };
    if (words.push({ ...start, text: start.text + text }) > MAX_WORDS) {
      fail(place, `the #SBATCH lines have more than ${MAX_WORDS} words`);
    }
    inWord = true;
  }
}
