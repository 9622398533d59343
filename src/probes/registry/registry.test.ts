import { expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import { downtimeXml, resultsXml, serviceXml, startGocdb } from "../../../test/support/gocdb.ts";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { onEachStore } from "../../../test/support/stores.ts";
import { eventually } from "../../../test/support/wait.ts";
import { silentLog } from "../../base/log.ts";
import { Registry } from "./registry.ts";
import { registryKeys } from "./settings.ts";
import { registryMigrations } from "./tables.ts";

const [START, HOUR] = [Date.UTC(2030, 0, 1), 3_600_000];
const hours = (from: number, to: number) => [START + from * HOUR, START + to * HOUR] as const;
const configOf = (typed: object) => ({ settings: z.object(registryKeys()).parse(typed), ownSite: "alpha", sites: [] });
const hostsOf = (registry: Registry) => registry.services().map(({ host }) => host);
const hoursOf = (registry: Registry) =>
  registry.downtimes().map(({ start, end }) => [start, end].map((time) => (time - START) / HOUR));

onEachStore((stores) => {
  async function stand() {
    const [store, gocdb, clock] = [await stores.open(registryMigrations), await startGocdb(), new ManualClock(START)];
    gocdb.services = [serviceXml("A", "ce1.test")];
    const open = async () => {
      const registry = await Registry.load({ store, clock, log: silentLog });
      onTestFinished(() => registry.close());
      return registry;
    };
    return { gocdb, clock, open, config: configOf({ gocdb: gocdb.url }) };
  }

  test("GOCDB's last good answer outlasts failures and a restart, and is read again sooner", async () => {
    const { gocdb, clock, open, config } = await stand();
    const first = await open();
    await first.follow(config);
    // The services come, and the downtimes do not.
    gocdb.answer = ({ url = "" }, response) =>
      url.includes("get_downtime") ? response.writeHead(500).end() : response.end(resultsXml());
    await clock.advance(HOUR);
    await eventually(() => expect(first.gocdb()).toMatchObject({ readAt: START, error: expect.stringMatching(/500/) }));
    expect(hostsOf(first)).toEqual(["ce1.test"]);
    await first.close();

    const second = await open();
    const tried = second.follow(config);
    expect(hostsOf(second)).toEqual(["ce1.test"]);
    await tried;
    gocdb.answer = undefined;
    gocdb.services = [serviceXml("A", "ce2.test")];
    await clock.advance(300_000);
    await eventually(() => expect(hostsOf(second)).toEqual(["ce2.test"]));
    expect(second.gocdb()).toMatchObject({ readAt: clock.now(), error: undefined });
  });

  test("the answer to another question is not used, even one that comes late", async () => {
    const { gocdb, open, config } = await stand();
    const registry = await open();
    await registry.follow(config);
    gocdb.queries = [];
    gocdb.answer = () => {};
    const late = registry.follow(configOf({ gocdb: { url: gocdb.url, scope: "other" } }));
    expect(registry.services()).toEqual([]);
    await eventually(() => expect(gocdb.queries).toHaveLength(1));
    await registry.follow(configOf({ services: "alpha" }));
    await late;
    expect(registry.services()).toMatchObject([{ site: "alpha" }]);
    expect(registry.gocdb()).toBeUndefined();
  });

  test("of the downtimes that GOCDB drops, what has happened is kept", async () => {
    const { gocdb, clock, open, config } = await stand();
    const spans = [hours(1, 2), hours(3, 20), hours(30, 40), hours(4, 50)];
    gocdb.downtimes = spans.map((span, id) => downtimeXml(id, "ce1.test", span));
    const registry = await open();
    await registry.follow(config);
    clock.stepWall(10 * HOUR);
    gocdb.downtimes = [downtimeXml(3, "ce1.test", hours(4, 6))];
    await registry.refresh();
    await registry.close();
    expect(hoursOf(await open())).toEqual([
      [1, 2],
      [3, 10],
      [4, 6],
    ]);
  });

  test("a downtime in the configuration can be corrected, and removed once it is over", async () => {
    const { clock, open } = await stand();
    const registry = await open();
    const typed = (from: number, to: number) => {
      const [start, end] = hours(from, to).map((time) => new Date(time).toJSON());
      return configOf({ downtimes: { site: "alpha", start, end } });
    };
    await registry.follow(typed(1, 9));
    clock.stepWall(24 * HOUR);
    await registry.follow(typed(2, 5));
    await registry.follow(configOf({}));
    expect(hoursOf(registry)).toEqual([[2, 5]]);
  });

  test("any outage stops the probes, from its start until its end, and a risk does not", async () => {
    const { gocdb, open, config } = await stand();
    gocdb.downtimes = [
      downtimeXml(1, "ce1.test", hours(1, 2), { CLASSIFICATION: "UNSCHEDULED" }),
      downtimeXml(2, "ce1.test", hours(0, 9), { SEVERITY: "WARNING" }),
    ];
    const registry = await open();
    await registry.follow(config);
    const isDown = (host: string, hour: number) => Boolean(registry.outageOf({ site: "A", host }, START + hour * HOUR));
    expect([0, 1, 2].map((hour) => isDown("ce1.test", hour))).toEqual([false, true, false]);
    expect(isDown("ce2.test", 1)).toBe(false);
  });
});
