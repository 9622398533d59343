// Reads LDIF (RFC 2849) as files, BDII providers and `ldapsearch` have it. It gives all of the entries or throws.

import { InputError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { formatSize } from "../../base/units.ts";
import { DnError, parseDn } from "./dn.ts";
import type { Entry } from "./entry.ts";
import { type Field, type Line, unfoldedLines } from "./lines.ts";

export const MAX_LDIF_BYTES = 64 << 20;
export const MAX_ENTRIES = 100_000;

// What `ldapsearch` prints around the entries, unless it is given -LLL.
const SEARCH_BEGINS = /^# (extended LDIF|LDAPv3)$/i;
const SEARCH_ENDS = /^# numResponses: \d+$/i;
const SEARCH_FIELDS = new Set(["search", "result", "text", "matcheddn", "ref", "control", "pagedresults"]);

/** An InputError gives `sourceName:line:column` and the cause. */
export function parseLdif(text: string, sourceName: string): Entry[] {
  if (text.length > MAX_LDIF_BYTES) {
    throw new InputError(`${sourceName}: larger than the limit of ${formatSize(MAX_LDIF_BYTES)}`);
  }
  const entries: Entry[] = [];
  let draft: Draft | undefined;
  let searching = false;
  let last: Line | undefined;
  for (const line of unfoldedLines(text, sourceName)) {
    if (line.text === "") {
      if (draft) entries.push(draft.finish());
      draft = undefined;
      continue;
    }
    last = line;
    if (line.text.startsWith("#")) {
      searching = SEARCH_BEGINS.test(line.text) || (searching && !SEARCH_ENDS.test(line.text));
      continue;
    }
    const field = line.field();
    const name = field.name.toLowerCase();
    if (draft) {
      draft.add(name, field, line);
    } else if (name === "dn") {
      if (entries.length === MAX_ENTRIES) throw line.fault(`more than the limit of ${MAX_ENTRIES} entries`);
      draft = new Draft(field, line);
    } else {
      checkOutsideEntry(name, field, line);
      if (name === "result") searching = false;
    }
  }
  if (searching && last) throw last.fault("the output of ldapsearch is cut short: it has no result", last.text.length);
  return entries;
}

function checkOutsideEntry(name: string, { name: spelt, value, offset }: Field, line: Line): void {
  if (name === "version") {
    if (value !== "1") throw line.fault(`expected LDIF version 1, not "${oneLine(value, 40)}"`, offset);
  } else if (!SEARCH_FIELDS.has(name)) {
    throw line.fault(`an entry starts with "dn:", not "${oneLine(spelt, 60)}:"; a blank line ends an entry`);
  } else if (name === "result" && !/^0\b/.test(value)) {
    throw line.fault(`the search failed, so entries may be missing: ${oneLine(value, 100)}`, offset);
  }
}

/** An entry that is being read. */
class Draft {
  private readonly dn: string;
  private readonly attributes = new Map<string, string[]>();
  private readonly byLowerCase = new Map<string, string[]>();
  private readonly namingAttribute: string | undefined;

  constructor(
    { value, offset, encoded }: Field,
    private last: Line,
  ) {
    // The line has lost its trailing spaces, and one of them may have been escaped.
    this.dn = !last.unfinished && /(?<!\\)(\\\\)*\\$/.test(value.slice(-100)) ? `${value} ` : value;
    try {
      this.namingAttribute = parseDn(this.dn)[0]?.[0]?.attribute;
    } catch (error) {
      if (!(error instanceof DnError)) throw error;
      if (last.unfinished) throw last.fault("the text is cut short in a DN", last.text.length);
      throw last.fault(error.message, offset + (encoded ? 0 : error.offset));
    }
  }

  add(name: string, field: Field, line: Line): void {
    this.last = line;
    if (name === "dn") throw line.fault('expected a blank line before "dn:"');
    if (this.attributes.size === 0 && name === "control") return;
    if (this.attributes.size === 0 && name === "changetype") {
      if (field.value.toLowerCase() === "add") return;
      throw line.fault(`expected an entry, not a change ("${oneLine(field.value, 40)}")`, field.offset);
    }
    const values = this.byLowerCase.get(name) ?? [];
    if (values.length === 0) {
      this.byLowerCase.set(name, values);
      this.attributes.set(field.name, values);
    }
    values.push(field.value);
  }

  finish(): Entry {
    const { last, dn, attributes } = this;
    const lack = last.unfinished ? this.lack() : undefined;
    if (lack !== undefined) throw last.fault(`the text is cut short: ${lack}`, last.text.length);
    return { dn, attributes };
  }

  /** Editors leave out the last line end too, so that alone proves nothing. */
  private lack(): string | undefined {
    if (this.attributes.size === 0) return "the last entry has no attributes";
    if (/^[^:]*::?$/.test(this.last.text)) return "the last line has no value";
    const { namingAttribute: naming, byLowerCase } = this;
    // A search for chosen attributes leaves out both.
    if (naming === undefined || !byLowerCase.has("objectclass") || byLowerCase.has(naming.toLowerCase())) return;
    return `the last entry has no ${naming}`;
  }
}
