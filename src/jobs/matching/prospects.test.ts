import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { orderFor } from "../../../test/support/attempts.ts";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { jobOf, knownSite, wishOf } from "../../../test/support/matching.ts";
import { scratchDir } from "../../../test/support/scratch.ts";
import type { DataRequest } from "../../contracts/site-data.ts";
import { resumptionOf } from "../data/resumption.ts";
import { SiteData } from "../data/site-data.ts";
import type { JobSite } from "../sites/job-site.ts";
import { createPlacer } from "./placer.ts";
import { Prospects } from "./prospects.ts";

const big = { path: "big", bytes: 2 ** 20, sha256: "a".repeat(64), executable: false };
const LONG = { wallSeconds: 7200 };

/** Two sites that would start a job after so many seconds. */
function stand(starts: Record<string, number>, known = [knownSite("alpha"), knownSite("beta")]) {
  const clock = new ManualClock();
  const calls: string[] = [];
  const present: string[] = [];
  const answer = async (name: string, request: DataRequest) => {
    calls.push(`${name} ${request.ask}`);
    if (request.ask === "estimate") return request.orders.map(() => ({ seconds: starts[name] }));
    if (request.ask === "offer") return { present: [...present], wanted: present.length > 0 ? [] : [big.sha256] };
    if (request.ask !== "put") return { holdings: [], cacheBytes: 0 };
    present.push(big.sha256);
    return { present };
  };
  const jobSites = { open: (name: string) => ({ name, data: (request) => answer(name, request) }) as JobSite };
  const data = new SiteData(jobSites, scratchDir(), clock);
  const sites = () => known;
  const placer = createPlacer({ clock, sites, prospects: new Prospects({ clock, data, jobSites, sites }) });
  return { placer, data, calls };
}

test("like jobs ask each site once, and spread once the best has filled", async () => {
  const { placer, calls } = stand({ alpha: 20_000, beta: 0 });
  const places = [];
  for (let count = 0; count < 100; count++) places.push(await placer.place(wishOf(jobOf("", { cpus: 16, ...LONG }))));
  expect(places[0].site).toBe("beta");
  expect(places.map(({ site }) => site)).toContain("alpha");
  expect(calls.sort()).toEqual(["alpha estimate", "beta estimate"]);
});

test.each([
  ["a week of maintenance", 7 * 86_400, "asked"],
  ["a running job without a time limit", 365 * 86_400 - 5, "published"],
  ["a waiting job without a time limit", 32_212_254_660, "published"],
])("the start behind %s", async (_, seconds, startFrom) => {
  const { matches } = await stand({ alpha: seconds, beta: 60 }).placer.explain(wishOf(jobOf("", LONG)));
  expect(matches.find(({ site }) => site === "alpha")?.prospect).toMatchObject({ startFrom });
});

test("unlike jobs do not flood a site with questions", async () => {
  const { placer, calls } = stand({ alpha: 0, beta: 0 });
  for (let more = 0; more < 50; more++) await placer.place(wishOf(jobOf("", { wallSeconds: 7200 + more })));
  expect(calls.filter((call) => call === "alpha estimate")).toHaveLength(6);
});

test("a slow transfer outweighs an earlier start, also in a job's own Rank", async () => {
  const { placer, data } = stand({ alpha: 0, beta: 60 });
  data.rates.note("alpha", big.bytes, 100_000);
  const best = async (jdl: string) => (await placer.explain(wishOf(jobOf(jdl, LONG), { inputs: [big] }))).matches[0];
  expect(await best("")).toMatchObject({ site: "beta", rank: -60 });
  expect(await best("Rank = other.DroverTransferSeconds;")).toMatchObject({ site: "alpha", rank: 100 });
  expect(await best("Rank = -other.DroverStartSeconds;")).toMatchObject({ prospect: { rateFrom: "transfers" } });
});

test("parcels that share an input send it once", async () => {
  const { data, calls } = stand({});
  const { owner } = wishOf(jobOf());
  const consignment = { site: "alpha", owner, open: () => Readable.from([]), advance: () => {} };
  const orders = Array.from({ length: 50 }, () => ({ ...orderFor({}), inputs: [big] }));
  const parcels = await Promise.all([data.furnish(orders, consignment), data.furnish(orders, consignment)]);
  expect(calls).toEqual(["alpha offer", "alpha put", "alpha offer"]);
  for (const order of parcels.flat()) expect(order).toMatchObject({ inputs: [], cached: [big] });
});

test("a retry waits an hour for the site of its checkpoint, and leaves one that keeps failing", () => {
  const spec = jobOf('Checkpoint = "state";');
  const [deep, shallow] = ["deep", "shallow"].map((outcome) => ({ site: "alpha", endedAt: 0, verdict: { outcome } }));
  const away = new Map([["alpha", "login needed"]]);
  expect(resumptionOf(spec, [deep, shallow], new Map(), 0)).toEqual({ resumesAt: "alpha" });
  expect(resumptionOf(spec, [deep], away, 0).waitsBecause).toContain("login needed");
  expect(resumptionOf(spec, [deep], away, 3_600_000).waitsBecause).toBeUndefined();
  expect(resumptionOf(spec, [deep, shallow, shallow], new Map(), 0)).toEqual({});
});

test.each([
  ['SiteOutput = "../up";', "is not a file in the job's folder"],
  ['SiteOutput = "*.h5";', "has wildcards"],
  ['SiteInput = "../x=in";', "cannot be a name"],
  ['SiteOutput = {"a/out", "b/out"};', "is given twice"],
  ['InputSandbox = "mesh"; SiteInput = "mesh";', "another input also arrives"],
])("%s is refused", (jdl, cause) => {
  expect(() => jobOf(jdl)).toThrow(cause);
});
