// A certificate's subject in the form that grids write: /C=PL/O=GRID/CN=Jan Kowalski.

import type { X509Certificate } from "node:crypto";

const SYNONYMS: Readonly<Record<string, string>> = { e: "emailaddress", email: "emailaddress", userid: "uid" };
const ATTRIBUTE = /^[A-Za-z\d][\w.]*=/;
const ESCAPE = /((?:\\x[\da-f]{2})+)|\\u([\da-f]{4})|\\(.)/gi;
const COMMA_ESCAPE = /((?:\\[\da-f]{2})+)|\\(.)/gi;

/** Each attribute with its value, as `CN=Jan Kowalski`, the most general first. Node gives one a line, escaped. */
export function partsOf(name: X509Certificate["subject"] | undefined): string[] {
  return (name ?? "").split("\n").map((line) => unescapeRfc2253(line.replaceAll(" + ", "+")));
}

export function slashed(parts: readonly string[]): string {
  return parts.map((part) => `/${part}`).join("");
}

/** A value such as `Eve/CN=Jan` would read like two parts, and so like someone else's subject. */
export function isAmbiguous(parts: readonly string[]): boolean {
  return parts.some((part) => /\/[A-Za-z\d][\w.]*=/.test(part));
}

/** Subjects are the same whatever their letter case, and whichever of an attribute's names they use. */
export function comparable(subject: string): string {
  const lower = subject.normalize().toLowerCase();
  return lower.replace(/(?<=\/)(e|email|userid)(?==)/g, (name) => SYNONYMS[name] ?? name);
}

/** A subject as it is typed, with slashes or as in RFC 2253, in the first of these forms. Undefined for other text. */
export function parseSubject(typed: string): string | undefined {
  const text = typed.trim();
  if (text.startsWith("/")) return ATTRIBUTE.test(text.slice(1)) ? unescapeSlashed(text) : undefined;
  const parts = (text.match(/(?:\\.|[^,\\])+/g) ?? []).map((part) => part.trim().replace(/ *= */, "="));
  if (parts.length === 0 || !parts.every((part) => ATTRIBUTE.test(part))) return undefined;
  return slashed(parts.reverse().map((part) => unescapeRfc2253(part.replaceAll("\\x", "\\"))));
}

function unescapeSlashed(text: string): string {
  return text.replace(ESCAPE, (_, bytes?: string, unit?: string, character = "") => {
    if (bytes !== undefined) return utf8Of(bytes);
    return unit === undefined ? character : String.fromCharCode(Number.parseInt(unit, 16));
  });
}

function unescapeRfc2253(text: string): string {
  return text.replace(COMMA_ESCAPE, (_, bytes?: string, character = "") => (bytes ? utf8Of(bytes) : character));
}

function utf8Of(escapedBytes: string): string {
  return Buffer.from(escapedBytes.replace(/\\x?/gi, ""), "hex").toString();
}
