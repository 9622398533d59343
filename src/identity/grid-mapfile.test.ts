import { expect, test } from "vitest";
import { parseGridMap } from "./grid-mapfile.ts";
import { comparable } from "./subjects.ts";

const JAN = "/C=PL/O=GRID/CN=Jan Kowalski";

test.each([
  [`"${JAN}" jan`, JAN],
  [`\t "${JAN}"\t\tjan,jan2, jan3  # until May`, JAN],
  [`'${JAN}' "jan"`, JAN],
  [`“${JAN}” jan`, JAN],
  ['"/c=pl/o=grid/cn=JAN KOWALSKI" jan', JAN],
  ['"CN=Jan Kowalski, O=GRID, C=PL" jan', JAN],
  ['"CN=Kowalski\\, Jan,O=GRID" jan', "/O=GRID/CN=Kowalski, Jan"],
  ["/O=GRID/CN=host/ce.example.org jan", "/O=GRID/CN=host/ce.example.org"],
  ['"/O=GRID/CN=Jan \\"#1\\" O\'Neill" jan', '/O=GRID/CN=Jan "#1" O\'Neill'],
  ['"/O=GRID/CN=Micha\\xC5\\x82 \\u00d3" jan', "/O=GRID/CN=Michał Ó"],
  ['"/O=GRID/USERID=7/CN=Jan/Email=jan@example.org" jan', "/O=GRID/UID=7/CN=Jan/emailAddress=jan@example.org"],
])("%s", (line, subject) => {
  const { people, faults } = parseGridMap("map", `# people\n\n${line}`);
  expect({ people: [...people], faults }).toEqual({ people: [[comparable(subject), { account: "jan" }]], faults: [] });
});

test.each([
  [`"${JAN} jan`, "is not closed"],
  [`${JAN} jan`, "in quotes"],
  [`"${JAN}" jan jan2`, "commas between accounts"],
  [`"${JAN}"`, "no account"],
  [`"${JAN}" root`, "nobody can be mapped to root"],
  [`"${JAN}" 0`, "not an account's name"],
  [`"${JAN}" .dteam`, "pools of accounts (.dteam) are not supported"],
  ['"/atlas/Role=production" .atlasprd', "is a VOMS group"],
  ["jan jan", "expected a subject"],
  [`"/CN=${"x".repeat(10_000)}" jan`, "longer than 8192"],
])("line %# maps nobody, says why, and spoils no other", (line, cause) => {
  const { people, faults } = parseGridMap("map", `  ${line}\n"/CN=Anna" anna\n`);
  expect(faults).toEqual([expect.stringMatching(/^map:1:3: /)]);
  expect(faults[0]).toContain(cause);
  expect([...people.values()].filter((mapping) => "account" in mapping)).toEqual([{ account: "anna" }]);
});

test("the first line for a subject counts, also if it cannot be honoured", () => {
  const { people } = parseGridMap("map", '"/CN=A" a\n"/CN=A" b\n"/CN=B" .pool\n"/CN=B" b\n');
  expect([...people.values()]).toEqual([{ account: "a" }, { refusal: expect.stringContaining("pools") }]);
});
