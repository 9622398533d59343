// `drover info` as people and a BDII run it: with no head, on Ganglia's XML, and on a real Slurm with and without one.

import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import type { SiteModel } from "../src/contracts/site-model.ts";
import { valuesOf } from "../src/info/ldif/entry.ts";
import { parseLdif } from "../src/info/ldif/read.ts";
import { formatLdif } from "../src/info/ldif/write.ts";
import { DROVER, drover, startDaemon } from "./support/drover.ts";
import { LabJob } from "./support/lab-jobs.ts";
import { describeWith, needs, REPOSITORY, SAMPLES } from "./support/peers.ts";
import { freePort, scratchDir } from "./support/scratch.ts";
import { CONTROLLER, Site, siteNeeds } from "./support/site.ts";
import { eventually } from "./support/wait.ts";

const GLUE = [needs.file("/usr/sbin/slapd"), needs.file("/etc/ldap/schema/GLUE20.schema")];
const CONFIG = `site: alpha
batch: local
info:
  description: 'Centre de calcul "Émile", Zürich'
  location: { place: "Genève, Suisse", latitude: 46.2, longitude: 6.1 }
  vos: [ops, /atlas/Role=pilot]
  tags: ['Logiciel "é", 1']
  subclusters: [{ name: 'Salle "Émile", 2+', nodes: n1 }]
`;
const host = (name: string) =>
  `<HOST NAME="${name}" REPORTED="1" TN="0" TMAX="20"><METRIC NAME="cpu_num" VAL="4" TYPE="uint16" TN="0"/></HOST>`;
const XML = `<GANGLIA_XML VERSION="3.7.2" SOURCE="gmetad"><GRID NAME="g">
<CLUSTER NAME="Café, &quot;Nord&quot;" LOCALTIME="1">${host("n1")}${host("n2")}</CLUSTER>
<CLUSTER NAME="Cafe, Nord" LOCALTIME="1">${host("n3")}</CLUSTER>
<CLUSTER NAME="Süd, &quot;alt&quot;"><HOSTS UP="2" DOWN="1"/><METRICS NAME="cpu_num" SUM="16" NUM="2" TYPE="double"/></CLUSTER>
</GRID></GANGLIA_XML>`;

const newHome = (files = {}) => scratchDir({ "drover.yaml": CONFIG, ...files });
const info = (home: string, ...words: string[]) => drover(["info", ...words], { env: { DROVER_HOME: home } });
const all = (ldif: string, name: string) => parseLdif(ldif, "output").flatMap((entry) => valuesOf(entry, name));

function expectAccepted(ldif: string) {
  const file = join(scratchDir({ "site.ldif": ldif }), "site.ldif");
  const { status, stderr } = spawnSync(join(REPOSITORY, "test/lab/files/glue-check"), [file], { encoding: "utf8" });
  expect(status, stderr).toBe(0);
}

async function bothVersions(home: string, ...words: string[]) {
  const outputs = await Promise.all(["1.3", "2"].map((glue) => info(home, "ldif", "--glue", glue, ...words)));
  for (const output of outputs) expect(output).toMatchObject({ status: 0, stderr: "" });
  return outputs.map(({ stdout }) => stdout).join("");
}

test("a failure prints no LDIF", async () => {
  const home = newHome({ "cut.xml": XML.slice(0, -60), "typo.yaml": "info: { subclusters: { name: a, group: rak } }" });
  const [cut, unheard, base, typo] = await Promise.all([
    info(home, "ldif", "--ganglia", join(home, "cut.xml")),
    info(home, "ldif", "--ganglia", `127.0.0.1:${await freePort()}`),
    info(home, "ldif", "--base", "resource"),
    info(home, "ldif", "--config", join(home, "typo.yaml")),
  ]);
  expect(cut).toMatchObject({ status: 2, stdout: "", stderr: expect.stringMatching(/cut\.xml:4:\d+: /) });
  expect(unheard).toMatchObject({ status: 1, stdout: "" });
  expect(base).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining("--base") });
  expect(typo).toMatchObject({ status: 2, stdout: "", stderr: expect.stringMatching(/:1:\d+: .*no group rak/) });
});

test("a head that has died leaves this machine to be published; one elsewhere does not", async () => {
  const connection = JSON.stringify({ url: `http://127.0.0.1:${await freePort()}` });
  const [own, other] = await Promise.all(
    ["client", "login"].map((file) => info(newHome({ [`${file}.json`]: connection }), "ads")),
  );
  expect(own).toMatchObject({ status: 0, stdout: expect.stringMatching(/^\[.*GlueCEName = "local".*\]\n$/) });
  expect(other).toMatchObject({ status: 1, stdout: "" });
});

test("`drover up` serves one queue on this machine, and takes a new configuration", async () => {
  const home = newHome();
  const up = startDaemon(["up", "--listen", "127.0.0.1:0"], { env: { DROVER_HOME: home } });
  onTestFinished(async () => void (await up.stop()));
  await up.waitFor(/ready/);
  const { url, token } = JSON.parse(readFileSync(join(home, "client.json"), "utf8"));
  const get = (path: string) => fetch(`${url}/api/v1${path}`, { headers: { authorization: `Bearer ${token}` } });
  expect(all(await (await get("/info/ldif?glue=2")).text(), "GLUE2ComputingShareMappingQueue")).toEqual(["local"]);
  expect((await get("/info/ldif?glue=3")).status).toBe(400);

  writeFileSync(
    join(home, "drover.yaml"),
    "batch: local\ninterval: 1s\ninfo: { subclusters: { name: all, where: cpus > 0 } }",
  );
  up.signal("SIGHUP");
  const expected = [{ name: "all", slots: cpus().length, usage: { memoryBytes: expect.any(Number) } }];
  await eventually(async () => expect(await (await get("/subclusters")).json()).toMatchObject(expected));
});

describeWith(GLUE, "slapd accepts", () => {
  test("names with commas, quotes and accents, with the roots too", async () => {
    const home = newHome({ "site.xml": XML });
    const ldif = await bothVersions(home, "--ganglia", join(home, "site.xml"), "--roots");
    expect(ldif).toMatch(/^dn: o=grid\n/);
    expect(all(ldif, "GlueSubClusterLogicalCPUs")).toEqual(["4", "4", "4", "16"]);
    expectAccepted(ldif);
  });

  describeWith([needs.samples()], "other sites' Ganglia", () => {
    test("each sample", async () => {
      const files = readdirSync(join(SAMPLES, "ganglia")).filter((name) => name.endsWith(".xml"));
      expect(files.length).toBeGreaterThan(3);
      for (const file of files) {
        const ldif = await bothVersions(newHome(), "--ganglia", join(SAMPLES, "ganglia", file));
        expect(Number(all(ldif, "GlueSubClusterLogicalCPUs")[0])).toBeGreaterThan(0);
        expectAccepted(ldif);
      }
    });
  });

  describeWith([needs.file("/usr/sbin/bdii-update")], "from a real BDII", () => {
    test("this machine, as its provider", () => {
      const home = newHome();
      const providers = join(home, "providers");
      const command = `DROVER_HOME=${home} ${process.execPath} ${DROVER} info ldif`;
      const folders = { LDIF: scratchDir(), PROVIDER: providers, PLUGIN: scratchDir() };
      const settings = Object.entries(folders).map(([name, folder]) => `BDII_${name}_DIR=${folder}\n`);
      const logging = `BDII_LOG_FILE=${home}/log\nBDII_LOG_LEVEL=ERROR\nBDII_READ_TIMEOUT=60\n`;
      writeFileSync(join(home, "bdii.conf"), settings.join("") + logging);
      mkdirSync(providers);
      writeFileSync(join(providers, "drover"), `#!/bin/sh\n${command}\n${command} --glue 2\n`, { mode: 0o755 });

      const { stdout } = spawnSync("/usr/sbin/bdii-update", ["-c", join(home, "bdii.conf")], { encoding: "utf8" });
      expect(readFileSync(join(home, "log"), "utf8")).toBe("");
      // It prints them in no order and with nothing between them, and sorts them like this before it adds them.
      const entries = parseLdif(stdout.replaceAll("\ndn: ", "\n\ndn: "), "bdii-update");
      const ldif = formatLdif(entries.sort((a, b) => a.dn.length - b.dn.length));
      expect(all(ldif, "GLUE2ApplicationEnvironmentAppName")).toContain('Logiciel "é", 1');
      expect([all(ldif, "GlueCEName"), all(ldif, "GLUE2ComputingShareMappingQueue")]).toEqual([["local"], ["local"]]);
      expectAccepted(ldif);
    });
  });
});

describeWith([...siteNeeds(), ...GLUE], "on Slurm", () => {
  let site: Site;
  const ctl = (script: string) => site.lab.sh(CONTROLLER, script);
  const model = () => site.json<SiteModel>("info");
  const until = (main: object) => eventually(async () => expect((await model()).queues[0]).toMatchObject(main));

  beforeAll(async () => {
    const slurmConf = "PartitionName=long Nodes=ALL MaxTime=2-00:00:00 DefaultTime=90 MaxNodes=1 AllowGroups=root";
    site = await Site.up({ lab: { slurmConf } });
  });
  afterAll(() => site?.lab.down());

  test("with no head, limits are in minutes in GLUE 1.3 and in seconds in GLUE 2, and jobs are counted", async () => {
    await ctl("sbatch --hold --array=1-9:2 --partition=main,long --output=/dev/null --wrap true");
    const ldif = (await site.succeed("info", "ldif")) + (await site.succeed("info", "ldif", "--glue", "2"));
    await ctl("scancel --user=root");
    expectAccepted(ldif);
    const expected = {
      GlueCEName: ["main", "long"],
      GlueCEPolicyMaxWallClockTime: ["999999999", "2880"],
      GlueCEPolicyMaxCPUTime: ["999999999", "11520"],
      GlueCEPolicyMaxSlotsPerJob: ["8", "4"],
      GlueCEStateFreeCPUs: ["8", "8"],
      GlueCEInfoLRMSVersion: Array(2).fill(expect.stringMatching(/^\d+\.\d+/)),
      GLUE2ComputingShareMaxWallTime: ["172800"],
      GLUE2ComputingShareDefaultWallTime: ["5400"],
      GLUE2ComputingShareWaitingJobs: ["5", "5"],
      GlueHostMainMemoryRAMSize: ["2048"],
      GlueHostApplicationSoftwareRunTimeEnvironment: expect.arrayContaining(["MPI-START", "OPENMPI", "MPICH"]),
    };
    expect(Object.fromEntries(Object.keys(expected).map((name) => [name, all(ldif, name)]))).toEqual(expected);
  });

  test("with a head, a job, a drain, a reservation, a fault and silence each take free capacity", async () => {
    await site.start({ repair: { mode: "observe" } });
    await until({ slots: 8, freeSlots: 8, freeNodes: 2 });
    const job = await LabJob.submit(site, "three", ["-n3", "-w", "alpha1"], "until [ -e $END ]; do sleep 0.1; done");
    await until({ usableSlots: 8, freeSlots: 5, freeNodes: 1 });
    await ctl("scontrol update NodeName=alpha2 State=drain Reason=test");
    await until({ slots: 8, usableSlots: 4, freeSlots: 1 });
    await job.finish();
    await ctl("scontrol update NodeName=alpha2 State=resume");
    await until({ freeSlots: 8 });
    await ctl(
      "scontrol create reservation ReservationName=r Nodes=alpha1 Users=root StartTime=now Duration=5 Flags=ignore_jobs",
    );
    await until({ freeSlots: 4 });
    await ctl("scontrol delete ReservationName=r");
    await until({ freeSlots: 8 });

    site.breakNode("alpha1");
    await until({ freeSlots: 4 });
    const [before] = (await model()).subClusters;
    expect(before.tags).toContain("OPENMPI");
    await site.stop("alpha2");
    await until({ freeSlots: 0 });
    expect(await ctl("sinfo -h -p main -o '%D %t'")).toBe("2 idle\n");
    expect(await model()).toMatchObject({
      batch: { system: "slurm", version: expect.stringMatching(/^\d/) },
      subClusters: [{ name: before.name, hostlist: "alpha[1-2]" }],
    });
  });

  test("without its controller the head's model is stale, and the provider alone fails", async () => {
    await site.lab.verb("stop", CONTROLLER, "slurmctld", "TERM");
    const alone = site.lab.exec(CONTROLLER, [...site.lab.drover, "info", "ldif"]);
    await eventually(async () =>
      expect(await site.succeed("info")).toMatch(/^Stale: the batch system cannot be read/m),
    );
    expect(await alone).toMatchObject({ status: 1, stdout: "" });
  });
});
