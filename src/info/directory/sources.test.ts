import { readFileSync, writeFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { createServer } from "node:net";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { describeWith, needs, SAMPLES } from "../../../test/support/peers.ts";
import { scratchDir } from "../../../test/support/scratch.ts";
import { sampleSite } from "../../../test/support/site-model.ts";
import { existingSlapd, ldapNeeds } from "../../../test/support/slapd.ts";
import { systemClock } from "../../base/clock.ts";
import { silentLog } from "../../base/log.ts";
import { adsOfEntries } from "../glue/ads.ts";
import { glue1Entries } from "../glue/glue1.ts";
import { glue2Entries } from "../glue/glue2.ts";
import { containersOf } from "../ldap/layout.ts";
import { parseLdif } from "../ldif/read.ts";
import { formatLdif } from "../ldif/write.ts";
import { Directory } from "./directory.ts";
import { glanceOf } from "./known-site.ts";
import { timingOf } from "./settings.ts";
import { sourcesOf } from "./sources.ts";

function reader(site: object, timeoutMs = 10_000) {
  const [source] = sourcesOf([{ name: "alpha", ...site }], scratchDir(), systemClock);
  return () => source.read({ timeoutMs, signal: new AbortController().signal });
}

async function listen(server) {
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}

const sorted = (ads) => ads.toSorted((a, b) => `${a.id} ${a.subCluster}`.localeCompare(`${b.id} ${b.subCluster}`));

describe("an LDIF file", () => {
  test("as Windows saves it; then cut short, emptied, and absent", async () => {
    const ldif = join(scratchDir(), "site.ldif");
    const read = reader({ ldif });
    await expect(read()).rejects.toThrow("site.ldif: no such file");
    const entries = glue1Entries(sampleSite());
    const text = formatLdif(entries);
    writeFileSync(ldif, `\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le");
    expect((await read()).ads).toEqual(adsOfEntries("alpha", entries).ads);
    writeFileSync(ldif, text.trimEnd());
    expect((await read()).ads).toHaveLength(3);
    writeFileSync(ldif, text.slice(0, text.indexOf("GlueCEStateFreeCPUs: 168") + "GlueCEStateFreeCPUs: 1".length));
    await expect(read()).rejects.toThrow(/site.ldif:\d+:23: the file seems cut short/);
    writeFileSync(ldif, "");
    await expect(read()).rejects.toThrow("it has no GLUE entries");
  });

  test.each([glue1Entries, glue2Entries])("cut in mid-line is refused at the first reading", async (entriesOf) => {
    const ldif = join(scratchDir(), "site.ldif");
    const text = formatLdif(entriesOf(sampleSite()));
    const inMidLine = fc.nat(text.length - 1).filter((at) => at > 0 && text[at - 1] !== "\n" && text[at] !== "\n");
    for (const at of fc.sample(inMidLine, { seed: 2849, numRuns: 150 })) {
      writeFileSync(ldif, text.slice(0, at));
      await expect(reader({ ldif })(), text.slice(at - 60, at)).rejects.toThrow(/site.ldif:\d+:\d+: /);
    }
    writeFileSync(ldif, text.trimEnd());
    expect((await reader({ ldif })()).ads).toHaveLength(3);
  });

  test("so is GLUE 1.3 that is cut between two lines of an entry", async () => {
    const text = formatLdif(glue1Entries(sampleSite()));
    const dir = scratchDir({ "site.ldif": text.slice(0, text.indexOf("GlueCEStateFreeCPUs")) });
    await expect(reader({ ldif: join(dir, "site.ldif") })()).rejects.toThrow(/site.ldif:\d+:\d+: the file seems cut/);
  });

  test.each([glue1Entries, glue2Entries])("counts nodes once, though two queues share them", async (entriesOf) => {
    const dir = scratchDir({ "site.ldif": formatLdif(entriesOf(sampleSite())) });
    const directory = new Directory({ clock: systemClock, log: silentLog });
    const sources = sourcesOf([{ name: "alpha", ldif: join(dir, "site.ldif") }], dir, systemClock);
    await directory.follow(sources, timingOf(undefined, 10_000));
    directory.close();
    expect(directory.sites().map(glanceOf)).toMatchObject([{ slots: 256, freeSlots: 168 }]);
  });

  test("a few queues and sub-clusters cannot become millions of ads", async () => {
    const many = (kind: string, key: string): string =>
      Array.from(
        { length: 2000 },
        (_, id) =>
          `dn: o=${kind}${id}\nobjectClass: ${kind}\n${kind}UniqueID: ${id}\n${key}: GlueClusterUniqueID=c\n\n`,
      ).join("");
    const dir = scratchDir({ "site.ldif": many("GlueCE", "GlueForeignKey") + many("GlueSubCluster", "GlueChunkKey") });
    await expect(reader({ ldif: join(dir, "site.ldif") })()).rejects.toThrow("more than 10000 pairs");
  });

  test.each([glue1Entries, glue2Entries])("tells its own validity, with a minute for clocks", async (entriesOf) => {
    const time = new Date(Date.now() - 3_600_000).toISOString();
    const dir = scratchDir({ "site.ldif": formatLdif(entriesOf(sampleSite({ time, validSeconds: 120 }))) });
    const { validForMs } = await reader({ ldif: join(dir, "site.ldif") })();
    expect(Math.round(validForMs / 60_000)).toBe(-57);
  });
});

test("a head's answer is checked, and its age is taken by that head's clock", async () => {
  const model = sampleSite({ time: "2001-01-01T00:00:00.000Z" });
  const swollen = sampleSite();
  swollen.subClusters[1].tags = Array(100_000).fill("T");
  swollen.queues = Array(5000).fill(swollen.queues[1]);
  let answer = [200, JSON.stringify(model)];
  const server = createHttpServer((_, response) => {
    response.writeHead(answer[0], { date: "Mon, 01 Jan 2001 00:00:20 GMT" }).end(answer[1]);
  });
  const read = reader({ url: `http://${await listen(server)}` });
  expect(await read()).toMatchObject({ model, validForMs: 100_000 });
  for (const [status, body, cause] of [
    [200, JSON.stringify(model).slice(0, 500), "its answer is not whole JSON"],
    [200, JSON.stringify({ ...model, queues: [{}] }), "its answer is no site model: queues.0."],
    [200, " ".repeat(9 << 20), "the answer is larger than 8"],
    [200, JSON.stringify(swollen), "its ads have more than 2000000 values"],
    [401, "", "token_file needs a viewer's token"],
    [503, '{"error":"it is withdrawn"}', ": it is withdrawn"],
  ]) {
    answer = [status, body];
    await expect(read()).rejects.toThrow(cause);
  }
});

test("an LDAP server that says nothing, or hangs up, is a failure", async () => {
  const mute = await listen(createServer((socket) => socket.resume()));
  await expect(reader({ ldap: `ldap://${mute}` }, 100)()).rejects.toThrow(`ldap://${mute}: no answer within 100ms`);
  const curt = await listen(createServer((socket) => socket.once("data", () => socket.end())));
  await expect(reader({ ldap: `ldap://${curt}` })()).rejects.toThrow("the server closed the connection");
});

describeWith(ldapNeeds(), "a real LDAP server", () => {
  const under = (base: string, entries, containers = 9) =>
    formatLdif([...containersOf(base).slice(0, containers).reverse(), ...entries]);

  test("a site is found by its name in a whole grid, or by its base, in both versions", async () => {
    const { url, secureUrl, caFile, write } = await existingSlapd();
    await expect(reader({ ldap: url })()).rejects.toThrow("it has no GLUE entries under o=grid or o=glue");

    const model = sampleSite();
    await write(under("GLUE2GroupID=resource,o=glue", glue2Entries(model)));
    const newer = await reader({ ldap: secureUrl, ca_file: caFile })();
    const { ads, location } = adsOfEntries("alpha", glue2Entries(model));
    expect([sorted(newer.ads), newer.location]).toEqual([sorted(ads), location]);

    const own = "Mds-Vo-name=alpha,Mds-Vo-name=local,o=grid";
    const other = "Mds-Vo-name=Zoë\\2C B,Mds-Vo-name=local,o=grid";
    await write(under(own, glue1Entries(model, own)));
    await write(under(other, glue1Entries(sampleSite({ name: "beta", host: "b.example.org" }), other), 1));
    expect(sorted((await reader({ ldap: url })()).ads)).toEqual(sorted(adsOfEntries("alpha", glue1Entries(model)).ads));
    expect((await reader({ ldap: `${url}/${other}` })()).ads[0].id).toMatch(/^b.example.org/);
    expect((await reader({ ldap: `${url}/o=grid` })()).warnings).toContain(
      "it describes 2 sites, which count as one here",
    );
  });

  test("a search that the server cuts short is a failure", async () => {
    const { url, write } = await existingSlapd("sizelimit 4");
    await write(under("Mds-Vo-name=resource,o=grid", glue1Entries(sampleSite())));
    await expect(reader({ ldap: url })()).rejects.toThrow("cut short by the server's size limit");
  });
});

describeWith([needs.samples()], "other sites' GLUE", () => {
  test.each(["glue1-mpi-synthetic", "glue2-mpi-synthetic", "glue2-ogf-compute"])("%s loses no ad", async (name) => {
    const ldif = join(SAMPLES, "glue", `${name}.ldif`);
    const { ads } = await reader({ ldif })();
    expect(ads.length).toBeGreaterThan(0);
    expect(ads).toEqual(adsOfEntries("alpha", parseLdif(readFileSync(ldif, "utf8"), name)).ads);
  });
});
