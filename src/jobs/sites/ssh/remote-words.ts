// sshd hands a command to the account's login shell as one line. This writes it so that sh, bash, zsh, csh and fish
// all read the same words.

import { InputError } from "../../../base/errors.ts";

const PLAIN = /^[\w/.,+@:-]+$/;

export function remoteLine(words: readonly string[]): string {
  return words.map(remoteWord).join(" ");
}

function remoteWord(word: string): string {
  if (/[\n\0]/.test(word)) throw new InputError("a word of a command behind ssh cannot hold a line break or NUL");
  if (PLAIN.test(word)) return word;
  // Between single quotes, csh still expands ! and fish still reads a backslash.
  return `'${word.replace(/['!\\]/g, "'\\$&'")}'`;
}
