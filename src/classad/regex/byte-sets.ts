// Sets of bytes, as a pattern's classes and escapes name them.

/** 256 entries, each 1 or 0. */
export type ByteSet = Uint8Array;

const SPACE = "\t\r  ";
const WORD = "09AZaz__";

/** Each pair of characters is the first and the last of a range. */
export const POSIX_CLASSES: ReadonlyMap<string, string> = new Map([
  ["alnum", "09AZaz"],
  ["alpha", "AZaz"],
  ["ascii", "\0\x7f"],
  ["blank", "\t\t  "],
  ["cntrl", "\0\x1f\x7f\x7f"],
  ["digit", "09"],
  ["graph", "!~"],
  ["lower", "az"],
  ["print", " ~"],
  ["punct", "!/:@[`{~"],
  ["space", SPACE],
  ["upper", "AZ"],
  ["word", WORD],
  ["xdigit", "09AFaf"],
]);

/** The capital letter names the opposite. */
export const CLASS_ESCAPES: ReadonlyMap<string, string> = new Map([
  ["d", "09"],
  ["h", "\t\t  \xa0\xa0"],
  ["s", SPACE],
  ["v", "\n\r\x85\x85"],
  ["w", WORD],
]);

export function setOf(ranges: string): ByteSet {
  const set = new Uint8Array(256);
  for (let at = 0; at < ranges.length; at += 2) set.fill(1, ranges.charCodeAt(at), ranges.charCodeAt(at + 1) + 1);
  return set;
}

export function opposite(set: ByteSet): ByteSet {
  return set.map((member) => 1 - member);
}

export function addAll(set: ByteSet, more: ByteSet): void {
  for (let byte = 0; byte < 256; byte++) {
    if (more[byte]) set[byte] = 1;
  }
}

export function addOtherCase(set: ByteSet): ByteSet {
  for (let upper = 65; upper <= 90; upper++) {
    if (set[upper] || set[upper + 32]) set[upper] = set[upper + 32] = 1;
  }
  return set;
}
