import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { siteWith } from "../../../test/support/gang-stand.ts";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { jobOf, wishOf } from "../../../test/support/matching.ts";
import { setLines } from "../../cli/job-match-sets.ts";
import type { JobSpec } from "../../contracts/job-spec.ts";
import type { Link } from "../../contracts/links.ts";
import type { KnownSite } from "../../info/directory/known-site.ts";
import { matchOffer } from "../matching/ads-file.ts";
import { offerOf } from "../matching/candidate.ts";
import { createPlacer, type PlacerOptions } from "../matching/placer.ts";
import { fewestSites, setsOfSize } from "./set-search.ts";
import { resourcesOfPart } from "./shares.ts";

const MIB = 2 ** 20;
const BY_POWER_AND_NETWORK = `Rank = ppt_getClusterParameter("sum", "idle_bogomips", other.groupGlueCEUniqueId, 0)
  + ppt_getNetworkParameter("avg", "bandwidth", other.groupGlueCEUniqueId, 0);`;

const ring = (cpus: number, jdl = "") => jobOf(`JobType = "mpich-g2"; NodeNumber = ${cpus}; ${jdl}`);

function link(from: string, to: string, mebibytes: number, state: Link["state"] = "ok"): Link {
  const figure = (latest: number) => ({ latest, forecast: latest, time: "", error: null, naiveError: null, scored: 0 });
  return { from, to, state, message: "", route: [], rttSeconds: figure(0.02), bytesPerSecond: figure(mebibytes * MIB) };
}

function placerFor(sites: readonly KnownSite[], more: Partial<PlacerOptions> = {}) {
  return createPlacer({ clock: new ManualClock(), sites: () => sites, ...more });
}

const explain = (sites: KnownSite[], spec: JobSpec, more = {}) => placerFor(sites, more).explain(wishOf(spec));
const named = ({ parts }) => parts.map(({ site, cpus }) => `${site} ${cpus}`).join(", ");
const setsFor = async (sites: KnownSite[], spec: JobSpec) => (await explain(sites, spec)).sets.map(named);

describe("sets", () => {
  test("come with the fewest sites first, and have none to spare", async () => {
    const sites = [siteWith("a", 8), siteWith("b", 5), siteWith("c", 4), siteWith("d", 3), siteWith("full", 0)];
    expect(await setsFor(sites, ring(12))).toEqual(["a 8, b 4", "a 8, c 4", "b 5, c 4, d 3"]);
    expect(await setsFor(sites, ring(8))).toEqual(["a 8", "b 5, c 3", "b 5, d 3"]);
  });

  test("are not offered to a job that may not span sites", async () => {
    const answer = await explain([siteWith("a", 8), siteWith("b", 8)], jobOf('JobType = "mpi"; CpuNumber = 12;'));
    expect(answer.sets).toBeUndefined();
  });

  test("that are wanting are explained", async () => {
    const { sets, warnings } = await explain([siteWith("a", 8), siteWith("b", 3)], ring(12));
    expect([sets, warnings]).toEqual([[], ["no set of sites has 12 free CPUs for it: a has 8, b has 3"]]);
  });

  test("keep a host's CPUs, and a rank's, together", async () => {
    const sites = [siteWith("a", 7), siteWith("b", 7), siteWith("c", 5)];
    const asking = (resources: object) => ({ ...ring(12), resources: { ...ring(12).resources, ...resources } });
    expect((await setsFor(sites, asking({ cpusARank: 2 })))[0]).toBe("a 6, b 6");
    expect(await setsFor(sites, asking({ cpusAHost: 4 }))).toEqual(["a 4, b 4, c 4"]);
    expect(await setsFor(sites, asking({ wholeNodes: true }))).toEqual(["a 4, b 4, c 4"]);
    expect(await setsFor(sites, asking({ hosts: 4 }))).toContain("a 6, b 6");
    expect(resourcesOfPart(asking({ hosts: 4 }).resources, 6)).toMatchObject({ cpus: 6, hosts: 2 });
  });

  test("meet Requirements queue by queue, and as a whole where those name the set", async () => {
    const links = [link("a", "b", 5), link("a", "c", 500), link("a", "d", 900)];
    const sites = [siteWith("a", 8, { links }), ...["b", "c", "d"].map((name) => siteWith(name, 4))];
    const requirements = `Slowest = ppt_getNetworkParameter("min", "bandwidth", other.groupGlueCEUniqueId, 0);
      Requirements = other.DroverSite != "d" && Slowest > 1e8;`;
    expect(await setsFor(sites, ring(12, requirements))).toEqual(["a 8, c 4"]);
  });

  test("are found in a file of ads too", () => {
    const ads = [siteWith("a", 8), siteWith("b", 8)].flatMap((site) => site.ads);
    expect(matchOffer(ring(12), offerOf({ ads, source: "ldif" })).sets.map(named)).toEqual(["a 8, b 4"]);
  });
});

describe("their order", () => {
  const sitesWith = (...links: Link[]) => [siteWith("a", 8, { links }), siteWith("b", 6), siteWith("c", 4)];

  test("is by the measured network where Rank does not decide", async () => {
    const { sets } = await explain(sitesWith(link("a", "b", 10), link("a", "c", 100)), ring(12));
    expect(setLines(sets, 20)).toEqual([
      "Sets of sites with enough free CPUs:",
      "RANK  SITES  QUEUES AND CPUS      BANDWIDTH  ROUND TRIP",
      "0     2      a/main 8 + c/main 4  100 MiB/s  20 ms",
      "0     2      a/main 8 + b/main 4  10 MiB/s   20 ms",
    ]);
  });

  test("is by Rank over the whole set, from the heads' figures", async () => {
    const askSite = async (site: string) => {
      const sum = { a: 1000, b: 200, c: 30 }[site];
      return { parts: [{ queue: "main", subCluster: "thin", count: 1, sum, min: sum, max: sum }], links: [] };
    };
    const sites = sitesWith(link("a", "b", 10), link("a", "c", 100));
    const { sets } = await explain(sites, ring(12, BY_POWER_AND_NETWORK), { askSite });
    expect(sets.map((set) => [named(set), set.rank, set.isEstimate])).toEqual([
      ["a 8, c 4", 1030 + 100 * MIB, false],
      ["a 8, b 4", 1200 + 10 * MIB, false],
    ]);
  });

  test("is by an estimate of that Rank where nothing is measured", async () => {
    const { sets } = await explain(sitesWith(), ring(12, BY_POWER_AND_NETWORK));
    expect(sets.map((set) => [named(set), set.rank, set.isEstimate])).toEqual([
      ["a 8, b 4", 14 * 5000 + 10 * MIB, true],
      ["a 8, c 4", 12 * 5000 + 10 * MIB, true],
    ]);
  });

  test("weighs a Rank of single queues by the CPUs that each gives", async () => {
    const { sets } = await explain(sitesWith(), ring(12, 'Rank = other.DroverSite == "c" ? 30 : 0;'));
    expect(sets.map((set) => [named(set), set.rank])).toEqual([
      ["a 8, c 4", 10],
      ["a 8, b 4", 0],
    ]);
  });

  test("puts last a failed link, and MPI versions that differ", async () => {
    const sites = [...sitesWith(link("a", "b", 900, "failed")), siteWith("d", 4)];
    for (const ad of sites[2].ads) ad.attributes.GlueHostApplicationSoftwareRunTimeEnvironment = ["OPENMPI-5.0.1"];
    const { sets } = await explain(sites, ring(12));
    expect(sets.map((set) => [named(set), ...set.doubts])).toEqual([
      ["a 8, d 4"],
      ["a 8, c 4", "they publish no MPI in the same version"],
      ["b 6, c 4, d 2", "they publish no MPI in the same version"],
      ["a 8, b 4", "a link between them has failed"],
    ]);
  });
});

describe("the search", () => {
  test("finds every set among a few sites", () => {
    const rooms = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1, maxLength: 8 });
    const findsAll = fc.property(rooms, fc.integer({ min: 1, max: 30 }), (sizes, wanted) => {
      const members = sizes.toSorted((a, b) => b - a).map((room, index) => ({ site: `s${index}`, room }));
      const sum = (set) => set.reduce((total, { room }) => total + room, 0);
      const subsets = Array.from({ length: 2 ** members.length }, (_, bits) =>
        members.filter((_, i) => bits & (1 << i)),
      );
      const right = subsets.filter((set) => sum(set) >= wanted && sum(set.slice(0, -1)) < wanted);
      const search = { members, wanted, pairs: [], judge: (set) => ({ members: set }), compare: () => 0 };
      const found = members.flatMap((_, index) => setsOfSize(search, index + 1).map((set) => set.members));
      expect(found.map((set) => JSON.stringify(set)).sort()).toEqual(right.map((set) => JSON.stringify(set)).sort());
      expect(fewestSites(members, wanted)).toBe(found[0]?.length);
    });
    fc.assert(findsAll, { seed: 1, numRuns: 200 });
  });

  test("is bounded among a thousand", () => {
    const members = Array.from({ length: 1000 }, (_, index) => ({ site: `s${index}`, room: 8 }));
    let judgements = 0;
    const judge = (set) => ({ members: set, order: judgements++ });
    const [best] = setsOfSize({ members, wanted: 64, pairs: [], judge, compare: () => 0 }, 8);
    expect([best.members.length, judgements < 15_000]).toEqual([8, true]);
  });

  test("finds the one fast link among hundreds of sites", async () => {
    const sites = Array.from({ length: 300 }, (_, index) => {
      const links = [link(`s${index}`, `s${index + 1}`, index === 250 ? 900 : 5)];
      return siteWith(`s${index}`, index < 200 ? 8 : 6, { links });
    });
    const found = await placerFor(sites).place(wishOf(ring(12, BY_POWER_AND_NETWORK), { triedSets: [] }));
    expect(named(found)).toBe("s250 6, s251 6");
  });
});

test("a set's slots are taken for the next job until it gives them back", async () => {
  const placer = placerFor([siteWith("a", 8), siteWith("b", 8)]);
  const place = () => placer.place(wishOf(ring(12), { triedSets: [] }));
  const first = await place();
  expect(await place()).toMatchObject({ unmatched: "no set of sites has 12 free CPUs for it: b has 4, a has 0" });
  first.uncount();
  expect(named(await place())).toBe("a 8, b 4");
});

test("a hopeful job takes a head's site for idle, but believes a batch system", async () => {
  const full = (name: string, source: KnownSite["source"]) => ({ ...siteWith(name, 0), source });
  const place = (sites: KnownSite[]) => placerFor(sites).place(wishOf(ring(12), { triedSets: [], isHopeful: true }));
  expect(named(await place([full("a", "head"), full("b", "head")]))).toBe("a 8, b 4");
  expect(await place([full("a", "head"), full("b", "direct")])).toMatchObject({ lacksOnlyRoom: true });
});
