// Distinguished names (RFC 4514), also as older servers spell them: with spaces around separators, or quoted values.

import { InputError } from "../../base/errors.ts";
import { formatRdn } from "./entry.ts";

export interface NamePart {
  readonly attribute: string;
  readonly value: string;
}

/** One step of a name. It has several parts only in the rare form `a=1+b=2`. */
export type Rdn = readonly NamePart[];

export class DnError extends InputError {
  constructor(
    message: string,
    /** Where in the name the fault is. */
    readonly offset: number,
  ) {
    super(message);
  }
}

const MAX_DN_LENGTH = 8192;
const ATTRIBUTE = / *([A-Za-z][\w-]*|\d+(?:\.\d+)+) *= */y;
const QUOTED_VALUE = /"((?:[^"\\]|\\.)*)" */sy;
const BARE_VALUE = /(?:[^,+\\]|\\.)*/sy;
const ESCAPE_OR_PADDING = /((?:\\[0-9a-f]{2})+)|\\(.)|(?<! ) +$/gis;

/** The entry's own step first. The empty name has none. */
export function parseDn(dn: string): Rdn[] {
  if (dn.length > MAX_DN_LENGTH) throw new DnError(`a DN may have ${MAX_DN_LENGTH} characters`, MAX_DN_LENGTH);
  if (dn.trim() === "") return [];
  let at = 0;
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at;
    const match = pattern.exec(dn);
    if (match) at = pattern.lastIndex;
    return match;
  };
  const rdns: Rdn[] = [];
  let parts: NamePart[] = [];
  for (;;) {
    const attribute = take(ATTRIBUTE)?.[1];
    if (attribute === undefined)
      throw new DnError("expected NAME=VALUE in the DN; a comma in a value is written \\,", at);
    const value = unescapeValue(take(QUOTED_VALUE)?.[1] ?? take(BARE_VALUE)?.[0] ?? "");
    parts.push({ attribute, value });
    const separator = dn[at++];
    if (separator === "+") continue;
    rdns.push(parts);
    parts = [];
    if (separator === undefined) return rdns;
    if (separator === "\\") throw new DnError("the DN ends in the middle of an escape", at - 1);
    if (separator !== ",") throw new DnError("expected a comma after the quoted value in the DN", at - 1);
  }
}

function unescapeValue(spelt: string): string {
  return spelt.replace(ESCAPE_OR_PADDING, (_, hex?: string, character?: string) =>
    hex === undefined ? (character ?? "") : Buffer.from(hex.replaceAll("\\", ""), "hex").toString(),
  );
}

/** The same for two spellings of one name. Like a BDII, it ignores the case of values too. */
export function dnKey(dn: string): string {
  return parseDn(dn).map(rdnKey).join(",");
}

function rdnKey(rdn: Rdn): string {
  const keys = rdn.map(({ attribute, value }) => {
    const compared = value.normalize("NFKC").toLowerCase().replace(/ +/g, " ").trim();
    return `${attribute.toLowerCase()}=${compared.replace(/[%,+]/g, encodeURIComponent)}`;
  });
  return keys.sort().join("+");
}

/** The name, its parent's, and so on up. */
export function lineageOf(dn: string): string[] {
  const steps = parseDn(dn).map((rdn) => rdn.map(({ attribute, value }) => formatRdn(attribute, value)).join("+"));
  return steps.map((_, index) => steps.slice(index).join(","));
}
