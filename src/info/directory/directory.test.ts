import { describe, expect, test } from "vitest";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { scratchDir } from "../../../test/support/scratch.ts";
import { sampleSite } from "../../../test/support/site-model.ts";
import { silentLog } from "../../base/log.ts";
import { loadConfig } from "../../roles/config.ts";
import { Directory } from "./directory.ts";
import { glanceOf } from "./known-site.ts";
import { timingOf } from "./settings.ts";
import { readingOfModel } from "./source.ts";

const timing = timingOf(undefined, 10_000);

function source(name: string) {
  const made = {
    name,
    kind: "head" as const,
    address: `https://${name}`,
    reads: 0,
    good: readingOfModel(name, sampleSite({ name })),
    answer: async () => made.good,
    read() {
      made.reads++;
      return made.answer();
    },
  };
  return made;
}

function stand(own = undefined) {
  const clock = new ManualClock();
  const directory = new Directory({ clock, log: silentLog, own });
  return { clock, directory, site: () => directory.sites()[0] };
}

const refuse = () => Promise.reject(new Error("it is down"));

test("a site that fails keeps its data, goes stale, is withdrawn, and comes back", async () => {
  const { clock, directory, site } = stand();
  const beta = source("beta");
  await directory.follow([beta], timing);
  expect(glanceOf(site())).toMatchObject({ freshness: "fresh", readAt: "2030-01-01T00:00:00.000Z", freeSlots: 168 });

  beta.answer = refuse;
  await clock.advance(120_000);
  expect(site()).toMatchObject({ freshness: "fresh", error: "it is down", ads: beta.good.ads });
  expect(directory.findings()).toMatchObject([{ id: "site:beta", status: "ok" }]);
  await clock.advance(1);
  expect(site()).toMatchObject({ freshness: "stale", model: { stale: "it is down" } });
  expect(site().ads.map(({ attributes }) => attributes.DroverStale)).toEqual([true, true, true]);
  expect(directory.findings()).toEqual([{ id: "site:beta", status: "warning", message: "stale: it is down" }]);
  await clock.advance(480_000);
  expect(site()).toMatchObject({ freshness: "withdrawn", ads: [], model: undefined });
  expect(glanceOf(site())).toMatchObject({ freeSlots: null, queues: [] });

  beta.answer = async () => beta.good;
  await clock.advance(30_000);
  expect(site()).toMatchObject({ freshness: "fresh", error: null, ads: beta.good.ads });
  expect(directory.findings()).toMatchObject([{ status: "ok" }]);
});

test("a site that was not up yet is tried again soon, then at the usual pace", async () => {
  const { clock, directory } = stand();
  const beta = source("beta");
  beta.answer = refuse;
  await directory.follow([beta], timing);
  await clock.advance(1000 + 2000 + 4000 + 8000 + 16_000);
  expect(beta.reads).toBe(6);
  await clock.advance(60_000);
  expect(beta.reads).toBe(8);
});

test("a site that hangs is asked once and delays no other; questions and the wall clock change nothing", async () => {
  const { clock, directory } = stand();
  const [slow, quick] = [source("slow"), source("quick")];
  slow.answer = () => new Promise(() => {});
  void directory.follow([slow, quick], timing);
  await clock.advance(0);
  expect(directory.sites().map(({ freshness }) => freshness)).toEqual(["unread", "fresh"]);
  expect(directory.findings().map(({ id }) => id)).toEqual(["site:quick"]);
  await clock.advance(20_000);
  expect(directory.sites()[0].error).toBe("no answer within 20s");
  await clock.advance(130_000);
  clock.stepWall(86_400_000);
  expect(directory.findings().map(({ status }) => status)).toEqual(["warning", "ok"]);
  expect([slow.reads, quick.reads]).toEqual([1, 6]);
});

test("data that expires by its own account is stale once the site has had the chance to renew it", async () => {
  const { clock, directory, site } = stand();
  const beta = source("beta");
  beta.answer = async () => ({ ...beta.good, validForMs: 10_000 - clock.monotonic() });
  await directory.follow([beta], timing);
  await clock.advance(29_000);
  expect(site().freshness).toBe("fresh");
  await clock.advance(1000);
  expect(site()).toMatchObject({ freshness: "stale", error: "its data expired 20s ago, by its own validity" });
  await clock.advance(470_000);
  expect(site()).toMatchObject({ freshness: "withdrawn", ads: [] });
});

test("a site that calls its data stale is believed", async () => {
  const { directory, site } = stand();
  const beta = source("beta");
  beta.good = readingOfModel("beta", sampleSite({ stale: "no Slurm" }));
  await directory.follow([beta], timing);
  expect(site()).toMatchObject({ freshness: "stale", error: "no Slurm", warnings: ["it calls itself alpha"] });
  expect(site().ads[0]).toMatchObject({ site: "beta", attributes: { DroverSite: "beta" } });
});

test("GLUE that has lost all of its queues is believed only once the old has been withdrawn", async () => {
  const { clock, directory, site } = stand();
  const beta = source("beta");
  await directory.follow([beta], timing);
  beta.good = { ...beta.good, ads: [], model: undefined };
  await clock.advance(30_000);
  expect([site().ads.length, site().error]).toEqual([3, "https://beta no longer has any queue"]);
  await clock.advance(600_000);
  expect(site()).toMatchObject({ freshness: "fresh", ads: [] });
});

test("a new list keeps what was read from the same address, and stops reading the rest", async () => {
  const { clock, directory } = stand();
  const dropped = source("dropped");
  await directory.follow([source("kept"), source("moved"), dropped], timing);
  const next = [source("kept"), { ...source("moved"), address: "elsewhere" }];
  await directory.follow(
    next.map((each) => ({ ...each, read: refuse })),
    timing,
  );
  await clock.advance(60_000);
  expect(directory.sites().map(({ name, freshness }) => `${name} ${freshness}`)).toEqual([
    "kept fresh",
    "moved unread",
  ]);
  expect(dropped.reads).toBe(1);
});

test("an entry with the own site's name that leads elsewhere takes its place", async () => {
  const { directory } = stand({ name: () => "alpha", model: () => sampleSite() });
  await directory.follow([{ ...source("Alpha"), overridesOwn: true }], timing);
  expect(directory.sites()).toMatchObject([{ name: "Alpha", source: "head" }]);
});

test("the own site comes first and once, and follows its model", async () => {
  let model: unknown;
  const { directory, site } = stand({ name: () => "alpha", model: () => model });
  await directory.follow([source("beta"), source("ALPHA")], timing);
  expect(directory.sites().map(({ name, source }) => `${name} ${source}`)).toEqual(["alpha self", "beta head"]);
  const seen = [undefined, sampleSite(), sampleSite({ stale: "old" }), undefined].map((next) => {
    model = next;
    return `${site().freshness} ${site().ads.length}`;
  });
  expect(seen).toEqual(["unread 0", "fresh 3", "stale 3", "withdrawn 0"]);
});

describe("settings", () => {
  const load = (yaml: string) => loadConfig(scratchDir({ "drover.yaml": yaml }), undefined);

  test("what is not given stays in order with what is", () => {
    expect(timing).toEqual({ every: 30_000, timeout: 20_000, stale_after: 120_000, withdraw_after: 600_000 });
    for (const given of ["every: 1h", "stale_after: 2s", "withdraw_after: 4s", "every: 1m, withdraw_after: 2m"]) {
      const { every, stale_after, withdraw_after } = timingOf(load(`directory: { ${given} }`).directory, 10_000);
      expect(every < stale_after && stale_after < withdraw_after, given).toBe(true);
    }
  });

  test.each([
    ["directory: { every: 5m, stale_after: 1m }", "expected more than every"],
    ["sites: [{ name: b, ldap: 'ldap://b/o=grid??sub?(a=b)' }]", "expected an address such as ldap://"],
  ])("%s is refused", (yaml, cause) => expect(() => load(yaml)).toThrow(cause));
});
