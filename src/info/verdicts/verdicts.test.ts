import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { describeWith } from "../../../test/support/peers.ts";
import { FAILED, jobProbeResult, PASSED } from "../../../test/support/probe-verdicts.ts";
import { freePort, scratchDir } from "../../../test/support/scratch.ts";
import { sampleSite } from "../../../test/support/site-model.ts";
import { ldapNeeds } from "../../../test/support/slapd.ts";
import { systemClock } from "../../base/clock.ts";
import { silentLog } from "../../base/log.ts";
import type { ProbeResult } from "../../contracts/probes.ts";
import { siteModel } from "../../contracts/site-model.ts";
import { loadConfig } from "../../roles/config.ts";
import { ldapSource } from "../directory/glue-sources.ts";
import { adsOfEntries, adsOfModel, type QueueAd } from "../glue/ads.ts";
import { GLUE1_BASE, glue1Entries } from "../glue/glue1.ts";
import { GLUE2_BASE, glue2Entries } from "../glue/glue2.ts";
import { Publisher } from "../ldap/publisher.ts";
import { parseLdif } from "../ldif/read.ts";
import { formatLdif } from "../ldif/write.ts";
import { keepVerdicts, verdictFolder } from "./folder.ts";
import { LocalVerdicts } from "./local-verdicts.ts";
import { latestVerdicts, verdictsOf } from "./verdicts.ts";

const HOUR_MS = 3_600_000;
const START = Date.UTC(2030, 0, 1);
const at = (hours: number) => new Date(START + hours * HOUR_MS).toISOString();
const modelWith = (...results: ProbeResult[]) =>
  sampleSite({ name: "alpha", host: "alpha.example.org", probes: latestVerdicts(results.flatMap(verdictsOf)) });
const probed = ({ attributes }: QueueAd) =>
  Object.fromEntries(Object.entries(attributes).filter(([name]) => /^Drover(Probe|MPI)/.test(name)));
const outline = (...results: ProbeResult[]) =>
  latestVerdicts(results.flatMap(verdictsOf)).map(({ flavour, status }) => `${flavour} ${status}`);

const MIXED = jobProbeResult("simple", { openmpi: PASSED, mpich: FAILED });
const ENV: ProbeResult = { ...MIXED, probe: "env", status: "WARNING" };
const MIXED_ATTRIBUTES = {
  DroverProbeFailed: true,
  DroverProbeEnv: "WARNING",
  DroverProbeEnvTime: START / 1000,
  DroverProbeSimple: "CRITICAL",
  DroverProbeSimpleTime: START / 1000,
  DroverProbeSimpleStage: "compile",
  DroverProbeSimpleOpenMPI: "OK",
  DroverProbeSimpleOpenMPITime: START / 1000,
  DroverProbeSimpleMPICH: "CRITICAL",
  DroverProbeSimpleMPICHTime: START / 1000,
  DroverProbeSimpleMPICHStage: "compile",
  DroverMPILatency: 2.5,
  DroverMPILatencyOpenMPI: 2.5,
  DroverMPIBandwidth: 9e9,
  DroverMPIBandwidthOpenMPI: 9e9,
};

describe("a result's verdicts", () => {
  const critical = { status: "CRITICAL" } as const;

  test.each([
    [{ OPENMPI: PASSED, MPICH: PASSED, MVAPICH2: FAILED }, {}, ["openmpi OK", "mpich CRITICAL"]],
    [{ openmpi: PASSED, lam: FAILED }, {}, ["openmpi OK"]],
    [{ default: FAILED }, {}, ["null CRITICAL"]],
    [{}, critical, ["null CRITICAL"]],
    [{ openmpi: PASSED, mpich: { status: "WARNING" } }, critical, ["openmpi OK", "mpich CRITICAL"]],
  ] as const)("%j %j", (outcomes, more, wanted) => {
    expect(outline(jobProbeResult("simple", outcomes, more))).toEqual(wanted);
  });

  test("the later replaces the earlier, flavour by flavour, unless it is UNKNOWN", () => {
    const later = (outcomes, more = {}) => jobProbeResult("simple", outcomes, { endedAt: at(1), ...more });
    expect(outline(MIXED, later({ mpich: PASSED }))).toEqual(["openmpi OK", "mpich OK"]);
    expect(outline(MIXED, later({ openmpi: PASSED }))).toEqual(["openmpi OK", "mpich CRITICAL"]);
    expect(outline(MIXED, later({}, { status: "UNKNOWN" }))).toEqual(["openmpi OK", "mpich CRITICAL"]);
    expect(outline(MIXED, later({}, critical))).toEqual(["null CRITICAL"]);
    expect(outline(jobProbeResult("simple", {}, critical), later({ openmpi: PASSED }))).toEqual(["openmpi OK"]);
  });
});

describe("in the ads", () => {
  test("every ad has them, and none of a site that was not probed", () => {
    const model = siteModel.parse(modelWith(ENV, MIXED));
    expect(adsOfModel(model).map(probed)).toEqual([MIXED_ATTRIBUTES, MIXED_ATTRIBUTES, MIXED_ATTRIBUTES]);
    expect(adsOfModel(sampleSite()).map(probed)).toEqual([{}, {}, {}]);
  });

  test("the figures are the best of the flavours that work, and the simple probe's first", () => {
    const slow = { status: "OK", latencyUs: 40.5, bandwidthBytesPerSecond: 1e8 } as const;
    const simple = jobProbeResult("simple", { openmpi: PASSED, mpich: slow });
    const figures = (...results: ProbeResult[]) => {
      const { DroverMPILatency, DroverMPIBandwidth } = probed(adsOfModel(modelWith(...results))[0]);
      return [DroverMPILatency, DroverMPIBandwidth];
    };
    expect(figures(simple)).toEqual([2.5, 9e9]);
    expect(figures(simple, jobProbeResult("complex", { openmpi: FAILED, mpich: PASSED }))).toEqual([40.5, 1e8]);
    expect(figures(jobProbeResult("complex", { mpich: slow }))).toEqual([40.5, 1e8]);
    expect(figures(simple, jobProbeResult("complex", {}, { status: "CRITICAL" }))).toEqual([undefined, undefined]);
  });

  describe.each([
    ["1.3", glue1Entries],
    ["2", glue2Entries],
  ])("GLUE %s", (_, entriesOf) => {
    const ldif = formatLdif(entriesOf(modelWith(ENV, MIXED))).replaceAll("\n ", "");
    const read = (text: string) => adsOfEntries("alpha", parseLdif(text, "site.ldif"));

    test("is read back the same, and has no output", () => {
      expect(read(ldif).ads.map(probed)).toEqual([MIXED_ATTRIBUTES, MIXED_ATTRIBUTES, MIXED_ATTRIBUTES]);
      expect(ldif).not.toContain("secret");
    });

    test("a verdict that cannot be read is left out with a warning", () => {
      const { ads, warnings } = read(ldif.replaceAll("LatencyUs=2.5", "LatencyUs=fast"));
      expect(warnings).toEqual(["Probe.simple.openmpi is ignored: its latencyUs cannot be read"]);
      expect(ads[0].probes?.map(({ flavour }) => flavour)).toEqual([null, "mpich"]);
    });
  });
});

describeWith(ldapNeeds(), "through slapd", () => {
  test("both versions of GLUE carry them, and drop them", async () => {
    const yaml = `ldap: { listen: "127.0.0.1:${await freePort()}" }`;
    const settings = loadConfig(scratchDir({ "drover.yaml": yaml }), undefined).ldap;
    const publisher = new Publisher({ dir: scratchDir(), settings, site: "alpha", clock: systemClock, log: silentLog });
    onTestFinished(() => publisher.close());
    const read = async (base: string) => {
      const source = ldapSource({ name: "alpha", ldap: `${publisher.url}/${base}` }, systemClock);
      return probed((await source.read({ timeoutMs: 30_000, signal: new AbortController().signal })).ads[0]);
    };
    await publisher.publish(modelWith(ENV, MIXED));
    expect([await read(GLUE1_BASE), await read(GLUE2_BASE)]).toEqual([MIXED_ATTRIBUTES, MIXED_ATTRIBUTES]);
    await publisher.publish(modelWith());
    expect([await read(GLUE1_BASE), await read(GLUE2_BASE)]).toEqual([{}, {}]);
  });
});

describe("a broker's own verdicts", () => {
  function stand(results: ProbeResult[] = []) {
    const [home, clock, head] = [scratchDir(), new ManualClock(), { results }];
    const local = new LocalVerdicts(home, clock, () => head.results);
    const statuses = async (afterMs = 100) => {
      await clock.advance(afterMs);
      return local.of("Alpha")?.map(({ probe, flavour, status }) => `${probe} ${flavour} ${status}`);
    };
    return { home, head, local, statuses };
  }

  test("those run by hand count until they expire, and the next run clears their files away", async () => {
    const { home, statuses } = stand();
    expect(await statuses()).toBeUndefined();
    keepVerdicts(home, jobProbeResult("simple", { mpich: FAILED }));
    keepVerdicts(home, jobProbeResult("complex", { mpich: PASSED }));
    keepVerdicts(home, jobProbeResult("simple", { mpich: { status: "UNKNOWN" } }));
    expect(await statuses(11 * HOUR_MS)).toEqual(["simple mpich CRITICAL", "complex mpich OK"]);
    expect(await statuses(HOUR_MS)).toEqual(["complex mpich OK"]);
    expect(await statuses(36 * HOUR_MS)).toBeUndefined();
    keepVerdicts(home, jobProbeResult("simple", { openmpi: PASSED }, { endedAt: at(49) }));
    expect(readdirSync(verdictFolder(home))).toHaveLength(1);
  });

  test("only a run of every flavour withdraws the verdict on one that it did not find", async () => {
    const { home, statuses } = stand();
    keepVerdicts(home, MIXED);
    keepVerdicts(home, jobProbeResult("simple", { openmpi: PASSED }));
    keepVerdicts(home, jobProbeResult("complex", { openmpi: PASSED }), { everyFlavour: true });
    expect(await statuses()).toEqual(["simple openmpi OK", "simple mpich CRITICAL", "complex openmpi OK"]);
    keepVerdicts(home, jobProbeResult("simple", { openmpi: PASSED }), { everyFlavour: true });
    expect(await statuses()).toEqual(["simple openmpi OK", "complex openmpi OK"]);
  });

  test("a damaged file says nothing, and deleting the folder forgets all", async () => {
    const { home, statuses } = stand();
    keepVerdicts(home, MIXED);
    const damaged = readdirSync(verdictFolder(home)).find((name) => name.includes("openmpi"));
    writeFileSync(join(verdictFolder(home), damaged), '{"site": "alp');
    expect(await statuses()).toEqual(["simple mpich CRITICAL"]);
    rmSync(verdictFolder(home), { recursive: true });
    expect(await statuses()).toBeUndefined();
  });

  test("a head's result lasts as long as it says", async () => {
    const { statuses } = stand([jobProbeResult("simple", { mpich: FAILED }, { validUntil: at(1) })]);
    expect(await statuses()).toEqual(["simple mpich CRITICAL"]);
    expect(await statuses(HOUR_MS)).toBeUndefined();
  });

  test("they replace what a site said earlier, and give way to what it says later", () => {
    const { local } = stand([jobProbeResult("simple", { mpich: PASSED }, { endedAt: at(1) })]);
    const seen = (said: ProbeResult) => probed(local.overlay("alpha", adsOfModel(modelWith(said)))[0]);
    expect(seen(MIXED)).toMatchObject({ DroverProbeSimple: "OK", DroverProbeSimpleOpenMPI: "OK" });
    expect(Object.keys(seen(MIXED)).filter((name) => /Failed|Stage/.test(name))).toEqual([]);
    expect(seen({ ...MIXED, endedAt: at(2) })).toMatchObject({ DroverProbeSimpleMPICH: "CRITICAL" });
  });

  test("they are of their own host's queues, or of all where the site publishes no such host", () => {
    const ads = ["ce1", "ce2"].map((host) => adsOfModel(sampleSite({ host }))[0]);
    const failed = (host: string) =>
      stand([{ ...MIXED, host }])
        .local.overlay("alpha", ads)
        .map(({ attributes }) => attributes.DroverProbeFailed);
    expect(failed("CE2")).toEqual([undefined, true]);
    expect(failed("login")).toEqual([true, true]);
  });

  test("a site's ads are made anew only when its own verdicts change", () => {
    const { head, local } = stand([MIXED]);
    const ads = adsOfModel(sampleSite());
    const first = local.overlay("alpha", ads);
    head.results = [MIXED, { ...MIXED, site: "beta" }];
    expect(local.overlay("alpha", ads)).toBe(first);
    head.results = [];
    expect(local.overlay("alpha", ads)).toBe(ads);
  });
});
