// Writes entries as LDIF (RFC 2849). The text is ASCII, and has no version line, so that a BDII can join it to others.

import type { Entry } from "./entry.ts";

const LINE_WIDTH = 76;
const NEEDS_BASE64 = /^[ :<]|[^ -~]| $/;

/** A blank line follows each entry. */
export function formatLdif(entries: Iterable<Entry>): string {
  let text = "";
  for (const { dn, attributes } of entries) {
    text += formatLine("dn", dn);
    for (const [name, values] of attributes) {
      for (const value of values) text += formatLine(name, value);
    }
    text += "\n";
  }
  return text;
}

function formatLine(name: string, value: string): string {
  if (value === "") return `${name}:\n`;
  return fold(NEEDS_BASE64.test(value) ? `${name}:: ${Buffer.from(value).toString("base64")}` : `${name}: ${value}`);
}

function fold(line: string): string {
  let text = `${line.slice(0, LINE_WIDTH)}\n`;
  for (let at = LINE_WIDTH; at < line.length; at += LINE_WIDTH - 1) text += ` ${line.slice(at, at + LINE_WIDTH - 1)}\n`;
  return text;
}
