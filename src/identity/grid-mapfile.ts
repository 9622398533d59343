// A grid-mapfile: on each line a certificate's subject in quotes, then the accounts that it may have.

import { oneLine } from "../base/text.ts";
import { ACCOUNT_NAME } from "./settings.ts";
import { comparable, parseSubject } from "./subjects.ts";

export const MAX_MAPFILE_BYTES = 16 << 20;
const MAX_LINE_LENGTH = 8192;
const QUOTED = /^(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|“([^”]*)”|([^\s"'“]\S*))(.*)$/;

/** A person whose line cannot be honoured is told why, and gets no later line's account in its place. */
export type Mapping = { readonly account: string } | { readonly refusal: string };

export interface GridMap {
  /** By `comparable` subject. */
  readonly people: ReadonlyMap<string, Mapping>;
  /** Each names its place. One wrong line does not shut out everyone else. */
  readonly faults: readonly string[];
}

export function parseGridMap(path: string, text: string): GridMap {
  const people = new Map<string, Mapping>();
  const faults: string[] = [];
  for (const [index, typed] of text.split("\n").entries()) {
    const line = typed.trim();
    if (line === "" || line.startsWith("#")) continue;
    const { subject, mapping } = parseLine(line);
    if ("refusal" in mapping) faults.push(`${path}:${index + 1}:${typed.indexOf(line) + 1}: ${mapping.refusal}`);
    if (subject !== undefined && !people.has(comparable(subject))) people.set(comparable(subject), mapping);
  }
  return { people, faults };
}

function parseLine(line: string): { subject?: string; mapping: Mapping } {
  const unreadable = (refusal: string) => ({ mapping: { refusal } });
  if (line.length > MAX_LINE_LENGTH) return unreadable(`the line is longer than ${MAX_LINE_LENGTH} characters`);
  const match = QUOTED.exec(line);
  if (!match) return unreadable("the quote before the subject is not closed");
  const [, double, single, curly, bare, rest = ""] = match;
  const key = double ?? single ?? curly ?? bare ?? "";
  const subject = parseSubject(key);
  if (subject === undefined) {
    if (/^\/[\w.-]+(\/|$)/.test(key))
      return unreadable(`${oneLine(key, 60)} is a VOMS group; only subjects are mapped`);
    return unreadable(`expected a subject such as "/O=Grid/CN=Jan Kowalski", not "${oneLine(key, 60)}"`);
  }
  const accounts = rest.replace(/(^|\s)#.*/, "").trim();
  const [first = "", ...others] = accounts.split(",").map((account) => account.trim().replace(/^"(.*)"$/, "$1"));
  if ([first, ...others].some((account) => /\s/.test(account))) {
    return unreadable("put a subject that has spaces in quotes, and commas between accounts");
  }
  return { subject, mapping: mappingTo(first) };
}

function mappingTo(account: string): Mapping {
  if (account === "") return { refusal: "the subject has no account after it" };
  if (account === "root") return { refusal: "nobody can be mapped to root" };
  const shown = oneLine(account, 60);
  if (account.startsWith(".")) return { refusal: `pools of accounts (${shown}) are not supported; name one account` };
  return ACCOUNT_NAME.test(account) ? { account } : { refusal: `"${shown}" is not an account's name` };
}
