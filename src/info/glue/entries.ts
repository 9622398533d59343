// Makes entries that a directory server accepts, from values that may be unknown, repeated or not ASCII.

import { childDn, type Entry } from "../ldif/entry.ts";

type Value = string | number | boolean | null | undefined;
export type Values = Readonly<Record<string, Value | readonly Value[]>>;

/** `naming` is the attribute that names the entry below `parent`. Values that are not known are left out. */
export type MakeEntry = (parent: string, naming: string, classes: readonly string[], values: Values) => Entry;

const BYTES_A_MEBIBYTE = 2 ** 20;
const WITHOUT_DECOMPOSITION: Readonly<Record<string, string>> = {
  ß: "ss",
  æ: "ae",
  Æ: "AE",
  ø: "o",
  Ø: "O",
  ł: "l",
  Ł: "L",
  đ: "d",
  Đ: "D",
  œ: "oe",
  Œ: "OE",
  "’": "'",
  "‘": "'",
  "“": '"',
  "”": '"',
  "–": "-",
  "—": "-",
};

/** GLUE 1.3 has only ASCII strings. */
export const glue1Entry = entryMaker((text) =>
  text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/[^ -~]/gu, (character) => WITHOUT_DECOMPOSITION[character] ?? "?"),
);
export const glue2Entry = entryMaker((text) => text);

function entryMaker(spell: (text: string) => string): MakeEntry {
  const textOf = (value: Value): string => {
    if (typeof value === "boolean") return value ? "TRUE" : "FALSE";
    return spell(printable(String(value ?? ""))).trim();
  };
  return (parent, naming, classes, values) => {
    const attributes = new Map<string, readonly string[]>([["objectClass", classes]]);
    for (const [name, value] of Object.entries(values)) {
      const texts = distinct([value].flat().map(textOf));
      if (texts.length > 0) attributes.set(name, texts);
    }
    return { dn: childDn(naming, attributes.get(naming)?.[0] ?? "", parent), attributes };
  };
}

export function printable(text: string): string {
  return text.replace(/[\s\p{Cc}\p{Cs}]+/gu, " ").trim();
}

/** A server refuses two values that differ only in letter case. */
function distinct(texts: readonly string[]): string[] {
  const byKey = new Map<string, string>();
  for (const text of texts) {
    const key = text.normalize("NFKC").toLowerCase();
    if (text !== "" && !byKey.has(key)) byKey.set(key, text);
  }
  return [...byKey.values()];
}

export function whole(value: number | null): number | null {
  return value === null || !Number.isFinite(value) ? null : Math.round(value);
}

export function mebibytes(bytes: number | null): number | null {
  return whole(bytes === null ? null : bytes / BYTES_A_MEBIBYTE);
}

/** `Key=value`, as GLUE's free-form attributes have it, for each value that is known. */
export function keyed(values: Readonly<Record<string, Value>>): string[] {
  const known = Object.entries(values).filter(([, value]) => value !== null && value !== undefined);
  return known.map(([key, value]) => `${key}=${typeof value === "number" ? Number(value.toPrecision(12)) : value}`);
}
