import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { downtimeXml, metaXml, resultsXml, serviceXml, startGocdb } from "../../../test/support/gocdb.ts";
import { EXTENSIONS, GridCertificate } from "../../../test/support/grid-ca.ts";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { describeWith, needs, SAMPLES } from "../../../test/support/peers.ts";
import { scratchDir } from "../../../test/support/scratch.ts";
import { nameOfGocdb, readGocdb } from "./gocdb.ts";
import { gocdbSchema } from "./settings.ts";

const [NOON, HOUR] = [Date.UTC(2030, 0, 5, 12), 3_600_000];
const CE = serviceXml("Alpha", "ce.alpha.test");

const read = (typed: unknown, clock = new ManualClock()) => readGocdb(gocdbSchema().parse(typed), clock);
const hostsIn = async (typed: unknown) => (await read(typed)).services.map(({ host }) => host);

function fileOf(content: string | Buffer): string {
  const path = join(scratchDir(), "goc.xml");
  writeFileSync(path, content);
  return path;
}

describe("saved answers", () => {
  const mixed = resultsXml(
    CE,
    serviceXml("B", "test.b.test", { IN_PRODUCTION: "N" }),
    serviceXml("B", "quiet.b.test", { NODE_MONITORED: "N" }),
    serviceXml("B", "local.b.test", { SCOPES: "<SCOPE>Local</SCOPE><SCOPE>wlcg</SCOPE>" }),
    serviceXml("B", "cream.b.test", { SERVICE_TYPE: "CREAM-CE" }),
    serviceXml("Alpha", "CE.alpha.test", { SERVICE_TYPE: "CREAM-CE" }),
  );

  test.each([
    [{}, ["ce.alpha.test", "local.b.test"]],
    [{ scope: "egi" }, ["ce.alpha.test"]],
    [{ scope: ["wlcg", "other"] }, ["local.b.test"]],
    [{ only_production: false, scope: "EGI" }, ["ce.alpha.test", "test.b.test"]],
    [{ only_monitored: false, scope: "EGI" }, ["ce.alpha.test", "quiet.b.test"]],
    [{ service_type: ["cream-ce", "eu.egi.mpi"], scope: "EGI" }, ["ce.alpha.test", "cream.b.test"]],
  ])("%j chooses %j", async (keys, hosts) => {
    expect(await hostsIn({ file: fileOf(mixed), ...keys })).toEqual(hosts);
  });

  test("an empty choice says why", async () => {
    const file = fileOf(mixed);
    expect((await read({ file, service_type: "ARC-CE" })).warnings).toEqual([
      "GOCDB lists no service of type ARC-CE; its types include eu.egi.MPI, CREAM-CE",
    ]);
    expect((await read({ file, scope: "none" })).warnings[0]).toMatch(/lists 4 services .* leave none/);
  });

  test("downtimes are those of the chosen type, each with its kind", async () => {
    const span = [NOON, NOON + HOUR] as const;
    const downtimes = resultsXml(
      downtimeXml(1, "CE.alpha.test", span, { DESCRIPTION: "Disks &amp;\n<![CDATA[<more>]]>" }),
      downtimeXml(1, "ce2.alpha.test", span, { CLASSIFICATION: "UNSCHEDULED" }),
      downtimeXml(2, "ce.alpha.test", span, { SEVERITY: "WARNING" }),
      downtimeXml(3, "ce.alpha.test", span, { SERVICE_TYPE: "SRM" }),
    );
    expect((await read({ file: [fileOf(resultsXml(CE)), fileOf(downtimes)] })).downtimes).toMatchObject([
      { host: "ce.alpha.test", start: NOON, end: NOON + HOUR, scheduled: true, outage: true, reason: "Disks & <more>" },
      { host: "ce2.alpha.test", scheduled: false, outage: true },
      { host: "ce.alpha.test", scheduled: true, outage: false },
    ]);
  });

  test("a faulty record is left out by its line, and the others stay", async () => {
    const file = fileOf(
      resultsXml(
        serviceXml("B", "b.test/o=grid?x"),
        serviceXml("B", "b.test", { SITENAME: undefined }),
        serviceXml("B", "b.test", { IN_PRODUCTION: "maybe" }),
        downtimeXml(1, "b.test", [NOON, NOON]),
        downtimeXml(2, "b.test", [NOON, NOON], { END_DATE: "soon" }),
        CE,
      ),
    );
    const { services, downtimes, warnings } = await read(file);
    expect([services, downtimes]).toEqual([[{ site: "Alpha", host: "ce.alpha.test" }], []]);
    expect(warnings).toEqual([
      `${file}:3: a SERVICE_ENDPOINT is left out: HOSTNAME is not a name: "b.test/o=grid?x"`,
      `${file}:4: a SERVICE_ENDPOINT is left out: it has no SITENAME`,
      `${file}:5: a SERVICE_ENDPOINT is left out: IN_PRODUCTION is "maybe", not Y or N`,
      `${file}:6: a DOWNTIME is left out: it does not end after its start`,
      `${file}:7: a DOWNTIME is left out: END_DATE is "soon", not seconds since 1970`,
    ]);
  });

  test("a saved page that is full may not be the last", async () => {
    const first = fileOf(resultsXml(metaXml(2, "/?next_cursor=2"), CE, serviceXml("B", "b.test")));
    const last = fileOf(resultsXml(metaXml(1, "/?next_cursor=3"), serviceXml("C", "c.test")));
    expect((await read(first)).warnings).toEqual([`${first} is a full page; name the pages after it too`]);
    expect(await read({ file: [first, last] })).toMatchObject({ services: { length: 3 }, warnings: [] });
  });

  const clean = resultsXml(CE);
  test.each([
    ["a mark and CRLF", `\ufeff${clean.replaceAll("\n", "\r\n")}`],
    ["UTF-16", Buffer.from(`\ufeff${clean}`, "utf16le")],
    ["blank lines first", `\n \n${clean}`],
    ["lower case", clean.toLowerCase()],
    ["values on lines of their own", clean.replace(/>([\w.]+)</g, ">\n  $1\n<")],
  ])("it reads the same with %s", async (_, content) => {
    expect(await hostsIn(fileOf(content))).toEqual(["ce.alpha.test"]);
  });

  test.each([
    ["", /goc.xml: it is empty$/],
    ['{"results": []}', /goc.xml: this is not XML/],
    ["<html><body>Sign in</body></html>", /goc.xml:1:6: expected GOCDB's <results>, not <html>/],
    ["<error>Unsupported parameter: x</error>", /GOCDB answered: Unsupported parameter: x/],
    [resultsXml('<SITE NAME="A"/>'), /:3:\d+: expected the answer to get_service_endpoint or get_downtime, not <SITE>/],
    [clean.slice(0, -40), /:3:\d+: the XML is cut short inside </],
    ['<!DOCTYPE r [<!ENTITY a "aaaa">]><results>&a;</results>', /declares entities, which are never expanded/],
    [`<results>${"<a>".repeat(100)}`, /nested deeper than the limit of 16/],
    [`<results><a>${"<b/>".repeat(20_000)}`, /a record has more than 20000 elements/],
    [resultsXml(...Array.from({ length: 5001 }, (_, n) => serviceXml("A", `h${n}`))), /more services than the limit/],
  ])("refusal %# names the place and the cause", async (content, message) => {
    await expect(read(fileOf(content))).rejects.toThrow(message);
  });
});

describe("a server", () => {
  test("all pages of services and of downtimes are read, from the configured address alone", async () => {
    const [gocdb, elsewhere] = [await startGocdb(), await startGocdb()];
    gocdb.linkOrigin = new URL(elsewhere.url).origin;
    gocdb.services = [1, 2, 3, 4, 5].map((n) => serviceXml("A", `ce${n}.test`));
    gocdb.downtimes = [1, 2, 3].map((n) => downtimeXml(n, "ce1.test", [NOON, NOON + HOUR]));
    const found = await read({ url: `${gocdb.url}?roc=NGI_X`, scope: "EGI" });
    expect(found).toMatchObject({ services: { length: 5 }, downtimes: { length: 3 }, warnings: [] });
    const scope = { scope: "EGI", scope_match: "any" };
    const services = { method: "get_service_endpoint", service_type: "eu.egi.MPI", roc: "NGI_X", ...scope };
    const downtimes = { method: "get_downtime", windowstart: "2029-12-01", ...scope };
    expect(gocdb.queries).toEqual([
      ...["0", "2", "4", "5"].map((next_cursor) => ({ ...services, next_cursor })),
      ...["0", "2", "3"].map((next_cursor) => ({ ...downtimes, next_cursor })),
    ]);
    expect(elsewhere.queries).toEqual([]);
  });

  test("one that does not page is asked once for each", async () => {
    const gocdb = await startGocdb();
    gocdb.answer = (_, response) => response.end(resultsXml(CE));
    expect(await hostsIn(gocdb.url)).toEqual(["ce.alpha.test"]);
    expect(gocdb.queries).toHaveLength(2);
  });

  test("paging that would never end is given up", async () => {
    const gocdb = await startGocdb();
    const linking = (link: () => string) => {
      gocdb.answer = (_, response) => response.end(resultsXml(metaXml(1, link()), CE));
      return read(gocdb.url);
    };
    await expect(linking(() => "/?next_cursor=7")).rejects.toThrow("the pages go in a circle, at cursor 7");
    await expect(linking(() => "/?page=2")).rejects.toThrow("the link to the next page has no next_cursor");
    await expect(linking(() => `/?next_cursor=${gocdb.queries.length}`)).rejects.toThrow("more than 200 pages");
  });

  test("the timeout is for all pages together, and for one that never comes", async () => {
    const gocdb = await startGocdb();
    const clock = new ManualClock();
    gocdb.answer = async (_, response) => {
      await clock.advance(50_000);
      response.end(resultsXml(metaXml(1, `/?next_cursor=${gocdb.queries.length}`), CE));
    };
    await expect(read(gocdb.url, clock)).rejects.toThrow("not read within 2m");
    expect(gocdb.queries).toHaveLength(3);
    gocdb.answer = () => {};
    await expect(read({ url: gocdb.url, timeout: "100ms" })).rejects.toThrow("no answer within 100ms");
  });

  test("a redirect is not followed, and a refusal hints at the certificate", async () => {
    const [gocdb, elsewhere] = [await startGocdb(), await startGocdb()];
    gocdb.answer = (_, response) => response.writeHead(302, { location: elsewhere.url }).end();
    await expect(read(gocdb.url)).rejects.toThrow(
      "(get_service_endpoint): HTTP status 302; redirects are not followed",
    );
    expect(elsewhere.queries).toEqual([]);
    gocdb.answer = (_, response) => response.writeHead(403).end();
    await expect(read(gocdb.url)).rejects.toThrow(/403.*cert_file/);
  });

  test("over TLS it checks the server, and shows its own certificate", async () => {
    const ca = GridCertificate.root(scratchDir(), "/CN=Grid CA");
    const server = ca.issue("/CN=goc", `${EXTENSIONS.server}\nsubjectAltName=IP:127.0.0.1`);
    const robot = ca.issue("/CN=robot");
    const gocdb = await startGocdb({ cert: server.cert, key: server.key, ca: ca.cert, requestCert: true });
    gocdb.services = [CE];
    const trusting = { url: gocdb.url, ca_file: ca.certFile };
    const own = { cert_file: robot.certFile, key_file: robot.keyFile };
    expect(await hostsIn({ ...trusting, ...own })).toEqual(["ce.alpha.test"]);
    expect(await hostsIn({ ...trusting, cert_file: fileOf(robot.cert + robot.key) })).toEqual(["ce.alpha.test"]);
    await expect(read(trusting)).rejects.toThrow(/certificate required|hang up|ECONNRESET/);
    await expect(read({ url: gocdb.url, ...own })).rejects.toThrow(/certificate/);
    await expect(read({ ...trusting, cert_file: robot.certFile })).rejects.toThrow(/cert.pem: .*key/);
  });

  test("its name has no password and no query", () => {
    expect(nameOfGocdb(gocdbSchema().parse("https://me:secret@goc.test/pi/?x=1"))).toBe("https://goc.test/pi/");
  });
});

describeWith([needs.samples()], "GOCDB's own answers", () => {
  const sample = (name: string) => join(SAMPLES, "gocdb", name);

  test("services", async () => {
    const file = [sample("get_service_endpoint.xml"), sample("get_service_endpoint-docs.xml")];
    const service_type = ["CE", "CREAM-CE", "Local-LFC"];
    expect(await read({ file, service_type })).toMatchObject({ services: [{ site: "AZ-IFAN" }], warnings: [] });
    const all = await read({ file, service_type, only_production: false, only_monitored: false });
    expect(all.services.map(({ site }) => site)).toEqual(["GSI-LCG2", "AZ-IFAN", "Torch"]);
  });

  test("downtimes", async () => {
    const { downtimes } = await read({ file: sample("get_downtime.xml"), service_type: ["foo1-webdav", "foo2-BDII"] });
    expect(downtimes).toMatchObject([
      { scheduled: true, outage: false, start: Date.UTC(2022, 5, 27), end: Date.UTC(2023, 6, 1) },
      { scheduled: true, outage: true, start: Date.UTC(2022, 9, 27, 22), end: Date.UTC(2025, 4, 9, 12) },
    ]);
  });
});
