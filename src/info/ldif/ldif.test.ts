import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { describeWith, needs, SAMPLES } from "../../../test/support/peers.ts";
import { dnKey, lineageOf, parseDn } from "./dn.ts";
import { childDn, valuesOf } from "./entry.ts";
import { MAX_ENTRIES, MAX_LDIF_BYTES, parseLdif } from "./read.ts";
import { formatLdif } from "./write.ts";

const entry = (dn: string, attributes: Record<string, string[]>) => ({
  dn,
  attributes: new Map(Object.entries(attributes)),
});
const read = (text: string) => parseLdif(text, "x.ldif");
const awkward = fc.oneof(
  fc.string({ unit: "binary", maxLength: 60 }),
  fc.string({ unit: fc.constantFrom(...' :<#,+"\\=a\n'), maxLength: 8 }),
  fc.array(fc.constantFrom("word", " ", " ".repeat(160), ":"), { maxLength: 30 }).map((words) => words.join("")),
);

describe("writing", () => {
  test.each([" lead", ":colon", "<url", "trail ", "Genève", "two\nlines", "nul\0"])("%j is base64", (value) => {
    const base64 = Buffer.from(value).toString("base64");
    expect(formatLdif([entry("o=a", { o: [value] })])).toBe(`dn: o=a\no:: ${base64}\n\n`);
  });

  test("so is a DN with an accent, and plain text stays plain", () => {
    expect(formatLdif([entry("o=é", { o: ['a: "b", <c>', ""] })])).toBe('dn:: bz3DqQ==\no: a: "b", <c>\no:\n\n');
  });

  test("whatever is written is short lines of ASCII, and reads back the same", () => {
    const attributes = fc.dictionary(fc.constantFrom("o", "GlueCEName", "a-1;x"), fc.array(awkward, { minLength: 1 }));
    const entries = fc.array(fc.tuple(awkward, attributes), { maxLength: 3 });
    fc.assert(
      fc.property(entries, (parts) => {
        const written = parts.map(([name, values]) => entry(childDn("o", name, "o=grid"), values));
        const text = formatLdif(written);
        expect(text.split("\n").filter((line) => !/^[ -~]{0,76}$/.test(line))).toEqual([]);
        expect(read(text)).toEqual(written);
      }),
      { seed: 2849, numRuns: 200 },
    );
  });
});

describe("reading", () => {
  const clean = "dn: o=a\no: a\nl: one\nl: two\n\ndn: o=b\no: b\n";
  const expected = [entry("o=a", { o: ["a"], l: ["one", "two"] }), entry("o=b", { o: ["b"] })];
  const header = "# extended LDIF\n#\n# LDAPv3\n# base <o=a> with scope subtree\n#\n\n";

  const variants = {
    CRLF: clean.replaceAll("\n", "\r\n"),
    "a byte order mark": `\ufeff${clean}`,
    "no last line end": clean.trimEnd(),
    "trailing spaces": clean.replaceAll("\n", "  \n"),
    "more blank lines": `\n\n${clean.replace("\n\n", "\n\n \t\n\n")}\n\n`,
    "other letter case": clean.replaceAll("dn:", "DN:").replace("l: two", "L: two"),
    "a version line": `version: 1\n${clean}`,
    "folded comments": `# a\n b: c\n${clean.replace("l: one", "# within\nl: one")}`,
    "folded lines": clean.replace("l: one", "l\n : o\n ne"),
    "no space after the colon": clean.replaceAll(": ", ":"),
    "changetype add": clean.replace("o: a", "changetype: ADD\no: a"),
    "the frame of ldapsearch": `${header}${clean}\nref: ldap://b/\n\n# search result\nsearch: 2\nresult: 0 Success\n`,
    "the frame of ldapsearch -L": `version: 1\n\n# LDAPv3\n\n${clean}\n# search result\n\n# numResponses: 3\n`,
  };
  test.each(Object.entries(variants))("with %s", (_, text) => expect(read(text)).toEqual(expected));

  test("a search for no attributes gives bare names", () => {
    expect(read("dn: o=a\n\ndn: o=b\\ \n\n")).toEqual([entry("o=a", {}), entry("o=b\\ ", {})]);
  });

  test("base64 that is not UTF-8 is Latin-1", () => {
    expect(read("dn: o=a\no:: R2Vu6HZl\n")).toEqual([entry("o=a", { o: ["Genève"] })]);
  });

  test.each([
    ["dn: o=a\nobjectCl", '2:9: the text is cut short in "objectCl"'],
    ["dn: o=a\no:: R2Vu\n w6h", "3:5: the base64 value is cut short"],
    ["dn: o=a\no: a\n\ndn: o=b", "4:8: the text is cut short: the last entry has no attributes"],
    ["dn: o=a,Mds-V", "1:14: the text is cut short in a DN"],
    ["dn: o=a\no: a\nl: ", "3:3: the text is cut short: the last line has no value"],
    ["dn: o=a\nobjectClass: organi", "2:20: the text is cut short: the last entry has no o"],
    [`${header}dn: o=a\no: a\n`, "8:5: the output of ldapsearch is cut short"],
    ["dn: o=a\no: a\n\nsearch: 2\nresult: 4 Size limit exceeded\n", "5:9: the search failed"],
    ["dn: o=a\no:: R2Vu\n w!h2\n", '3:3: expected base64 after "::"'],
    ["dn: o=a\no:< file:///absent\n", "2:2: values are never fetched"],
    ["dn: o=a\nno colon\n", '2:3: expected "NAME: VALUE", not "no colon"'],
    ["<html>\n", '1:1: expected "NAME: VALUE"'],
    ["dn: o=a\n\no: a\n", '3:1: an entry starts with "dn:"'],
    ["dn: o=a\n\n o: a\n", "3:1: this line is indented"],
    ["dn: o=a\no: a\ndn: o=b\n", '3:1: expected a blank line before "dn:"'],
    ["dn: o=a, b,o=grid\n", "1:9: expected NAME=VALUE in the DN"],
    ["dn: o=a\nchangetype: delete\n", "2:13: expected an entry, not a change"],
    ["version: 2\n", "1:10: expected LDIF version 1"],
  ])("%j is refused", (text, message) => expect(() => read(text)).toThrow(`x.ldif:${message}`));

  test("the limits", () => {
    expect(() => read("#".repeat(MAX_LDIF_BYTES + 1))).toThrow("x.ldif: larger than the limit of 64");
    expect(() => read(`dn: o=a\no: ${"a".repeat(1 << 20)}\n`)).toThrow("x.ldif:2:1: a line may have 1");
    expect(() => read(`dn: o=${"a".repeat(9000)}\n`)).toThrow("a DN may have 8192");
    expect(() => read("dn:\n\n".repeat(MAX_ENTRIES + 1))).toThrow("x.ldif:200001:1: more than the limit");
  });
});

describe("names", () => {
  test("any value comes back out of a DN", () => {
    fc.assert(
      fc.property(awkward, (value) => {
        expect(parseDn(childDn("cn", value, "o=grid"))).toEqual([
          [{ attribute: "cn", value }],
          [{ attribute: "o", value: "grid" }],
        ]);
      }),
      { seed: 4514 },
    );
  });

  test.each([
    ["Mds-Vo-name=resource,o=grid", "mds-vo-name = Resource , O=GRID"],
    ["cn=a\\,b", "cn=a\\2cb"],
    ["cn=a\\,b", 'cn="a,b"'],
    ["cn=é", "cn=\\C3\\A9"],
    ["cn=a+sn=b", "sn=b+cn=a"],
  ])("%s is %s", (one, other) => expect(dnKey(one)).toBe(dnKey(other)));

  test("an escaped comma makes no parent", () => {
    expect(lineageOf("cn=a\\,o=b, O=Grid")).toEqual(["cn=a\\2Co\\3Db,O=Grid", "O=Grid"]);
  });
});

describeWith([needs.samples()], "other projects' LDIF", () => {
  const folder = join(SAMPLES, "glue");
  const sample = (name: string) => readFileSync(join(folder, name), "utf8");

  test("every entry of every sample is read", () => {
    const names = readdirSync(folder).filter((name) => name.endsWith(".ldif"));
    expect(names.length).toBeGreaterThan(10);
    for (const name of names) expect(read(sample(name)), name).toHaveLength(sample(name).split(/^dn:/m).length - 1);
  });

  test("an escaped name is the value that its entry has", () => {
    const entries = read(sample("glue1-bdii-dn-escapes.ldif"));
    expect(entries.map(({ dn }) => parseDn(dn)[0]?.[0]?.value)).toEqual(
      entries.flatMap((found) => valuesOf(found, "GlueServiceUniqueID")),
    );
  });
});
