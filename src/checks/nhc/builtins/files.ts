// NHC's check_file_* checks.

import { InputError } from "../../../base/errors.ts";
import { FILE_QUALITIES } from "../../kinds/system/file.ts";
import { type Builtin, few, integer, parseOptions, pathLabel, required, seconds } from "../call.ts";

const SYNONYMS: Readonly<Record<string, string>> = { "-a": "-e", "-h": "-L" };

function qualityOf(flag: string): string {
  const known = Object.entries(FILE_QUALITIES).find(([, letter]) => `-${letter}` === (SYNONYMS[flag] ?? flag));
  if (known === undefined) throw new InputError(`there is no test ${flag} for a file`);
  return known[0];
}

export const FILES: Readonly<Record<string, Builtin>> = {
  check_file_test({ words }) {
    const paths = words.filter((word) => !word.startsWith("-"));
    const qualities = words.filter((word) => word.startsWith("-") && word !== "-!").map(qualityOf);
    required(qualities[0], "a test such as -r");
    const id = `file-${pathLabel(required(paths[0], "the file"))}`;
    return [{ id, check: "file", path: few(paths), is: few(qualities), negate: words.includes("-!") || undefined }];
  },

  check_file_stat({ words, warn }) {
    const { operands, one } = parseOptions(words, "D:G:M:N:O:T:U:d:g:m:n:o:t:u:");
    const mode = (letter: string): string | undefined => {
      const typed = one(letter);
      if (!typed || !/^[1-7][0-7]{0,3}$/.test(typed)) return typed;
      warn(`NHC reads the mode ${typed} as decimal, for want of a leading 0; Drover reads it as octal`);
      return `0${typed}`;
    };
    const id = `stat-${pathLabel(required(operands[0], "the file"))}`;
    const owners = { owner: one("U"), group: one("G"), uid: integer(one("u")), gid: integer(one("g")) };
    const numbers = { device: integer(one("D") ?? one("d")), major: integer(one("t")), minor: integer(one("T")) };
    const ages = { max_age: seconds(one("n")), min_age: seconds(one("o")) };
    const changes = { max_change_age: seconds(one("N")), min_change_age: seconds(one("O")) };
    const modes = { mode: mode("m"), mode_includes: mode("M") };
    return [{ id, check: "file", path: few(operands), ...modes, ...owners, ...numbers, ...ages, ...changes }];
  },

  check_file_contents({ words: [path, ...patterns] }) {
    const id = `contents-${required(path, "the file")}`;
    required(patterns[0], "a pattern");
    // A file that is absent has no forbidden line.
    const optional = patterns.every((pattern) => pattern.startsWith("!")) || undefined;
    return [{ id, check: "file", path, lines: few(patterns), optional }];
  },
};
