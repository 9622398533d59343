import { expect, test } from "vitest";
import * as z from "zod";
import { parseYaml } from "../../base/yaml-file.ts";
import { servicesOf, typedDowntimes } from "./listing.ts";
import { registryKeys } from "./settings.ts";
import { viewOf } from "./view.ts";

const settingsOf = (yaml: string) => parseYaml(yaml, "drover.yaml", z.strictObject(registryKeys()));
const SITES = [
  { name: "Beta", url: "https://head.beta.test:7420" },
  { name: "campus", batch: "slurm", ssh: "me@login.campus.test", ldap: "ldaps://bdii.campus.test", ca_file: "/ca" },
  { name: "seen", ldif: "/seen.ldif" },
] as const;

function listed(yaml: string, gocdb: Record<string, string> = {}) {
  const config = { settings: settingsOf(yaml), ownSite: "alpha", ownHost: "head.alpha.test", sites: SITES };
  const found = Object.entries(gocdb).map(([host, site]) => ({ site, host }));
  return servicesOf(config, found);
}

test("a service takes its site's spelling, directory and way in", () => {
  expect(listed("services: [ALPHA, beta, campus, seen, betta, {site: far, host: CE.far.test}]")).toEqual(
    [
      { site: "alpha", publication: { kind: "site" } },
      { site: "Beta", publication: { kind: "site" } },
      { site: "betta", unreachable: expect.stringMatching(/no way to reach betta.*did you mean Beta\?/) },
      { site: "campus", publication: { kind: "ldap", url: "ldaps://bdii.campus.test", caFile: "/ca" } },
      {
        site: "far",
        host: "ce.far.test",
        publication: { kind: "ldap", url: "ldap://ce.far.test:2170" },
        unreachable: "the broker has no way to reach far: it is not under sites:",
      },
      {
        site: "seen",
        publication: { kind: "ldif", path: "/seen.ldif" },
        unreachable: expect.stringMatching(/neither url nor batch/),
      },
    ].map((service) => ({ origin: "configuration", ...service })),
  );
});

test("GOCDB's sites are found by site_names, by name, or by host", () => {
  const found = listed("gocdb: {file: f, ldap: 'ldap://top.test:2170', site_names: {UNI-X: campus}}", {
    "ce.x.test": "uni-x",
    "ce.beta.test": "BETA",
    "head.beta.test": "B-LCG2",
    "login.campus.test": "C-LCG2",
    "head.alpha.test": "A-LCG2",
    "ce.far.test": "FAR",
  });
  expect(found.map(({ site, host, unreachable }) => [site, host, unreachable === undefined])).toEqual([
    ["alpha", "head.alpha.test", true],
    ["Beta", "ce.beta.test", true],
    ["Beta", "head.beta.test", true],
    ["campus", "ce.x.test", true],
    ["campus", "login.campus.test", true],
    ["FAR", "ce.far.test", false],
  ]);
  expect(found.at(-1)?.publication).toEqual({ kind: "ldap", url: "ldap://top.test:2170" });
});

test("the configuration takes the place of GOCDB for a host, or for a whole site", () => {
  const yaml = "services: [beta, {site: campus, host: ce.x.test, ldif: /x.ldif, vo: ops}]";
  expect(listed(yaml, { "ce.beta.test": "BETA", "ce.x.test": "UNI-X" })).toMatchObject([
    { site: "Beta", origin: "configuration", host: undefined },
    { site: "campus", origin: "configuration", vo: "ops", publication: { kind: "ldif", path: "/x.ldif" } },
  ]);
});

test("the view has the downtimes that are still to end, and warns of one that covers nothing", () => {
  const yaml = `
services: [alpha, {site: beta, host: ce1}, {site: beta, host: ce2}]
downtimes:
  - {site: alpha, start: 2030-01-01T00:00Z, end: 2030-01-02T00:00Z}
  - {host: CE2, start: "2030-01-02 02:00 +0200", end: 2030-01-03 00:00 UTC, reason: disks}
  - {site: gamma, start: 2030-02-01T00:00Z, end: 2030-02-02T00:00Z}`;
  const content = { services: listed(yaml), downtimes: typedDowntimes(settingsOf(yaml)), gocdb: undefined };
  const view = viewOf(content, Date.UTC(2030, 0, 2));
  expect(view.services.map(({ outage }) => outage?.reason)).toEqual([undefined, undefined, "disks"]);
  expect(view.downtimes).toMatchObject([{ start: "2030-01-02T00:00:00.000Z", end: "2030-01-03T00:00:00.000Z" }]);
  expect(view.warnings).toEqual(["the downtime of gamma from 2030-02-01T00:00:00.000Z covers no service"]);
});

test.each([
  ["services: [alpha, Alpha]", /1:19: .*Alpha is listed twice/],
  ["services: [{site: a, host: 'ce:8443/q'}]", /host: expected a host name .* without a port/],
  ["services: [{site: a, ldap: 'ldap://b', ldif: c}]", /expected ldap or ldif, not both/],
  ["services: [{site: a, flavors: [mpich]}]", /did you mean "flavours"/],
  ["services: [{host: ce}]", /"site" is missing/],
  ["gocdb: {scope: EGI}", /expected either url or file/],
  ["gocdb: {url: 'https://g', key_file: k}", /key_file: it needs cert_file/],
  ["downtimes: [{start: 2030-01-01T00:00Z, end: 2030-01-02T00:00Z}]", /expected a site or a host/],
  ["downtimes: [{site: a, start: 2030-01-02T00:00Z, end: 2030-01-01T00:00Z}]", /end: expected a time after the start/],
  ["downtimes: [{site: a, start: 2030-02-30T00:00Z, end: 2030-03-09T00:00Z}]", /no such time as 2030-02-30/],
  ["downtimes: [{site: a, start: 01/02/2030, end: 2030-03-09T00:00Z}]", /start: expected a time such as/],
])("%s is refused", (yaml, message) => {
  expect(() => settingsOf(yaml)).toThrow(message);
});
