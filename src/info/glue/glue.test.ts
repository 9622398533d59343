import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { describeWith, needs, REPOSITORY, SAMPLES } from "../../../test/support/peers.ts";
import { scratchDir } from "../../../test/support/scratch.ts";
import { sampleSite } from "../../../test/support/site-model.ts";
import { compileExpression, parseClassAd } from "../../classad/index.ts";
import { hasClass, valuesOf } from "../ldif/entry.ts";
import { parseLdif } from "../ldif/read.ts";
import { formatLdif } from "../ldif/write.ts";
import { adsOfEntries, adsOfModel, formatAd } from "./ads.ts";
import { figuresOf } from "./glance.ts";
import { glue1Entries } from "./glue1.ts";
import { glue2Entries } from "./glue2.ts";

const MAIN = "head.alpha.example.org:7420/drover-slurm-main";
const column = (entries, objectClass, name) =>
  entries.filter((entry) => hasClass(entry, objectClass)).map((entry) => valuesOf(entry, name).join(" "));
const evaluate = (ad, text) => compileExpression(text).evaluate(undefined, parseClassAd(formatAd(ad)));
const reread = (entries) => adsOfEntries("alpha", parseLdif(formatLdif(entries), "site.ldif"));

/** The sample with its texts replaced, in order, by these. */
function siteNamed(texts) {
  const site = sampleSite({ name: texts[0], description: texts[1], stale: texts[2], email: texts[3], host: texts[4] });
  site.location.place = texts[5];
  for (const [index, subCluster] of site.subClusters.entries()) {
    for (const part of site.queues.flatMap(({ parts }) => parts)) {
      if (part.subCluster === subCluster.name) part.subCluster = texts[index];
    }
    Object.assign(subCluster, { name: texts[index], tags: texts });
    subCluster.host.cpuModel = texts[2];
  }
  for (const [index, queue] of site.queues.entries()) Object.assign(queue, { name: texts[index], vos: texts });
  return site;
}

describe("what a site publishes", () => {
  test("two days are 2880 minutes in GLUE 1.3 and 172800 seconds in GLUE 2; no limit is a placeholder, or absent", () => {
    const [older, newer] = [glue1Entries(sampleSite()), glue2Entries(sampleSite())];
    expect(column(older, "GlueCE", "GlueCEPolicyMaxWallClockTime")).toEqual(["2880", "999999999"]);
    expect(column(older, "GlueCE", "GlueCEPolicyMaxCPUTime")).toEqual([String(256 * 2880), "999999999"]);
    expect(column(older, "GlueCE", "GlueCEStateWaitingJobs")).toEqual(["0", "444444"]);
    expect(column(older, "GlueCE", "GlueCEStateEstimatedResponseTime")).toEqual(["0", "2146660842"]);
    const share = (name) => column(newer, "GLUE2ComputingShare", `GLUE2ComputingShare${name}`);
    expect(share("MaxWallTime")).toEqual(["172800", ""]);
    expect(share("MaxCPUTime")).toEqual(["172800", ""]);
    expect(share("MaxTotalCPUTime")).toEqual([String(256 * 172_800), ""]);
  });

  test("a limit under a minute is not published as 0", () => {
    const site = sampleSite();
    site.queues[0].policy.maxWallSeconds = 30;
    expect(column(glue1Entries(site), "GlueCE", "GlueCEPolicyMaxWallClockTime")[0]).toBe("1");
  });

  test("a sub-cluster in two clusters counts once, and one in no queue is published too", () => {
    expect(column(glue1Entries(sampleSite()), "GlueSubCluster", "GlueSubClusterLogicalCPUs")).toEqual([
      "128",
      "128",
      "0",
    ]);
    const unqueued = glue1Entries(sampleSite({ queues: [] }));
    expect(column(unqueued, "GlueSubCluster", "GlueHostProcessorLoadLast1Min")).toEqual(["1425", "1425"]);
    expect(column(unqueued, "GlueSubCluster", "GlueHostMainMemoryRAMAvailable")).toEqual(["65536", "65536"]);
  });

  test("GLUE 1.3 loses accents, and GLUE 2 keeps them", () => {
    expect(column(glue1Entries(sampleSite()), "GlueSite", "GlueSiteLocation")).toEqual(["Krakow, Poland"]);
    expect(column(glue2Entries(sampleSite()), "GLUE2Location", "GLUE2LocationPlace")).toEqual(["Kraków, Poland"]);
  });
});

describe("ads", () => {
  test("one for each queue and sub-cluster, with that sub-cluster's CPUs and the names of both versions", () => {
    const ads = adsOfModel(sampleSite());
    expect(ads.map((ad) => [ad.queue, ad.subCluster, evaluate(ad, "other.GlueCEStateFreeCPUs")])).toEqual([
      ["main", "thin", 40],
      ["main", "gpu", 128],
      ["gpu", "gpu", 128],
    ]);
    const wanted = `other.GlueCEUniqueID == "${MAIN}" && other.GlueCEStateStatus == "Production"
      && Member("OPENMPI", other.GlueHostApplicationSoftwareRunTimeEnvironment) && other.GlueHostNetworkAdapterOutboundIP
      && other.GLUE2ComputingShareMaxWallTime == 60 * other.GlueCEPolicyMaxWallClockTime
      && other.GlueHostOperatingSystemRelease == "12" && other.DroverHostlist == "n[1-4]"`;
    expect(ads.map((ad) => evaluate(ad, wanted))).toEqual([true, false, false]);
  });

  test.each([
    ["1.3", glue1Entries],
    ["2", glue2Entries],
  ])("GLUE %s reads back to the same ads", (_, entriesOf) => {
    const site = sampleSite({ stale: "slurmctld does not answer", time: "2026-03-01T10:00:00.000Z" });
    const { ads, ...published } = reread(entriesOf(site));
    expect(published).toMatchObject({
      warnings: [],
      stale: "slurmctld does not answer",
      lifetime: { createdAt: Date.parse(site.time), validSeconds: 120 },
      location: { latitude: 50.06, longitude: 19.94 },
    });
    const names = [
      "GlueCEUniqueID",
      "GlueCEInfoHostName",
      "GlueCEInfoLRMSType",
      "GlueCEStateStatus",
      "GlueCEStateWaitingJobs",
      "GlueCEPolicyMaxWallClockTime",
      "GlueCEPolicyMaxCPUTime",
      "GlueCEPolicyMaxSlotsPerJob",
      "GlueCEAccessControlBaseRule",
      "GlueHostArchitecturePlatformType",
      "GlueHostArchitectureSMPSize",
      "GlueHostBenchmarkSI00",
      "GlueHostMainMemoryRAMSize",
      "GlueHostNetworkAdapterOutboundIP",
      "GlueHostApplicationSoftwareRunTimeEnvironment",
      "DroverStale",
    ];
    const outline = ({ queue, subCluster, attributes }) => [
      queue,
      subCluster,
      ...names.map((name) => attributes[name]),
    ];
    expect(ads.map(outline)).toEqual(adsOfModel(site).map(outline));
  });

  test("a share that names a missing or repeated environment is kept, with a warning", () => {
    const { ads, warnings } = adsOfEntries(
      "far",
      parseLdif(
        `dn: GLUE2ShareID=s,o=glue
objectClass: GLUE2ComputingShare
GLUE2ShareID: s
GLUE2ComputingShareMaxSlotsPerJob: 18446744073709551615
GLUE2ComputingShareMaxWallTime: 4294967295
GLUE2ComputingShareExecutionEnvironmentForeignKey: gone
GLUE2ComputingShareExecutionEnvironmentForeignKey: here
GLUE2ShareResourceForeignKey: HERE

dn: GLUE2ResourceID=here,o=glue
objectclass: glue2executionenvironment
glue2resourceid: here
glue2executionenvironmentlogicalcpus: 8
`,
        "far.ldif",
      ),
    );
    expect(warnings).toEqual(["s names the execution environment gone, which is not published"]);
    expect(ads).toHaveLength(1);
    expect(ads[0].attributes).toMatchObject({
      GlueHostArchitectureSMPSize: 8,
      GlueCEPolicyMaxSlotsPerJob: 999_999_999,
      GlueCEPolicyMaxWallClockTime: 999_999_999,
    });
  });

  test("a job's CPU time of over 31 years is not replaced by that of one slot", () => {
    const site = sampleSite();
    site.queues[0].policy.maxCpuSeconds = 10_000 * 172_800;
    expect(reread(glue2Entries(site)).ads[0].attributes.GlueCEPolicyMaxCPUTime).toBe(999_999_999);
  });

  test("a glance counts shared nodes once, and takes no placeholder for a figure", () => {
    const site = sampleSite();
    expect(figuresOf(adsOfModel(site))).toMatchObject({
      slots: 256,
      freeSlots: 168,
      mpi: ["OPENMPI"],
      queues: [
        { name: "main", slots: 256, freeSlots: 168, waitingJobs: 0, maxWallSeconds: 172_800 },
        { name: "gpu", slots: 128, waitingJobs: null, maxWallSeconds: null },
      ],
    });
    expect(figuresOf([], sampleSite({ queues: [] }))).toMatchObject({ slots: 256, runningJobs: null });
  });

  test("names stay text in an ad", () => {
    const name = 'a"; Requirements = true; b = "\\é\n';
    const [ad] = adsOfModel(siteNamed([name, "b", "c", "d", "e", "f"]));
    expect(formatAd(ad)).not.toContain("\n");
    expect([evaluate(ad, "other.GlueCEName"), evaluate(ad, "other.Requirements")]).toEqual([name, undefined]);
  });
});

describeWith([needs.file("/usr/sbin/slapd"), needs.file("/etc/ldap/schema/GLUE20.schema")], "a real slapd", () => {
  const check = (site) => {
    const dir = scratchDir({ "site.ldif": formatLdif([...glue1Entries(site), ...glue2Entries(site)]) });
    const { status, stderr } = spawnSync(join(REPOSITORY, "test/lab/files/glue-check"), [join(dir, "site.ldif")]);
    return { status, stderr: String(stderr) };
  };
  const unknown = (record) =>
    Object.fromEntries(Object.entries(record).map(([key, value]) => [key, typeof value === "boolean" ? value : null]));

  test("accepts both versions, whatever the names and however little is known", () => {
    const measured = { latest: 0.01, time: "", forecast: 0.012, error: null, naiveError: null, scored: 0 };
    const link = { from: "alpha", to: "beta", state: "ok", rttSeconds: measured, bytesPerSecond: null };
    const bare = sampleSite({ email: null, host: "::1", location: unknown(sampleSite().location) });
    for (const part of bare.subClusters) {
      Object.assign(part, { host: unknown(part.host), usage: unknown(part.usage), tags: [] });
    }
    const text = fc.string({ unit: "binary", minLength: 1, maxLength: 12 });
    const sites = [
      sampleSite({ links: [link] }),
      bare,
      siteNamed(['Café, "Süd" + <1>', " #a=b;c\\ ", ":x", "東京", "<y", "o'Neil\r\nx"]),
      siteNamed([..."abcdef"].map((last) => `${"long".repeat(100)}${last}`)),
      siteNamed(["GPU", "gpu", "Gpü", "gpü", "a  b", "a b"]),
      ...fc.sample(fc.uniqueArray(text, { minLength: 6, maxLength: 6 }), { seed: 6, numRuns: 4 }).map(siteNamed),
    ];
    for (const site of sites) expect(check(site), site.name).toEqual({ status: 0, stderr: "" });
  });
});

describeWith([needs.samples()], "other sites' GLUE", () => {
  const read = (name) => adsOfEntries(name, parseLdif(readFileSync(join(SAMPLES, "glue", name), "utf8"), name));

  test("the same queue gives the same limits in both versions", () => {
    const same = {
      GlueCEInfoHostName: "ok.example.org",
      GlueCEInfoTotalCPUs: 512,
      GlueCEStateFreeCPUs: 128,
      GlueCEPolicyMaxWallClockTime: 2880,
      GlueCEPolicyMaxCPUTime: 11_520,
      GlueHostArchitectureSMPSize: 32,
      GlueHostApplicationSoftwareRunTimeEnvironment: expect.arrayContaining(["MPI-START", "OPENMPI", "OPENMPI-4.1.4"]),
    };
    expect(read("glue1-mpi-synthetic.ldif").ads).toHaveLength(9);
    expect(read("glue1-mpi-synthetic.ldif").ads[0].attributes).toMatchObject(same);
    expect(read("glue2-mpi-synthetic.ldif").ads[0].attributes).toMatchObject(same);
  });

  test("every sample gives ads that parse, or says that it has no queue", () => {
    for (const name of readdirSync(join(SAMPLES, "glue")).filter((file) => file.endsWith(".ldif"))) {
      const { ads, warnings } = read(name);
      if (ads.length === 0) expect(warnings, name).toContain("it publishes no queue");
      for (const ad of ads) expect(evaluate(ad, "other.GlueCEUniqueID"), name).toBe(ad.id);
    }
  });
});
