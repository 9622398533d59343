// Splits Arguments into words by a shell's rules of quoting, and by none of its other rules.

import { InputError } from "../../base/errors.ts";

export interface Words {
  readonly words: string[];
  /** What a shell would have acted on, and the program gets as it stands. */
  readonly shellText: string[];
}

const PIECE = /\s+|'[^']*'|"(?:[^"\\]|\\.)*"|\\.?|[^\s'"\\]+|['"]/gs;
const EXPANSION = /\$[\w{(][\w}]*|`/;
const OPERATOR = /^~\/|[<>|&;*]+/;

export function splitWords(text: string): Words {
  const words: string[] = [];
  const shellText = new Set<string>();
  const notice = (pattern: RegExp, piece: string): void => {
    const [found] = pattern.exec(piece) ?? [];
    if (found !== undefined) shellText.add(found);
  };
  let inWord = false;
  for (const [piece] of text.matchAll(PIECE)) {
    if (piece === "'" || piece === '"') throw new InputError(`a ${piece} is not closed`);
    if (/^\s/.test(piece)) {
      inWord = false;
      continue;
    }
    if (!/^['\\]/.test(piece)) notice(EXPANSION, piece.replace(/\\./gs, ""));
    if (!/^['"\\]/.test(piece)) notice(OPERATOR, piece);
    words.push((inWord ? words.pop() : "") + unquoted(piece));
    inWord = true;
  }
  return { words, shellText: [...shellText] };
}

function unquoted(piece: string): string {
  if (piece.startsWith("'")) return piece.slice(1, -1);
  if (piece.startsWith('"')) return piece.slice(1, -1).replace(/\\(["\\$`])/g, "$1");
  return piece.startsWith("\\") ? piece.slice(-1) : piece;
}
