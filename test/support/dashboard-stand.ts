// A real head, with its API and dashboard, over a small simulated cluster whose faults the test chooses.

import type { Browser, Page } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { systemClock } from "../../src/base/clock.ts";
import { Closers } from "../../src/base/closers.ts";
import { silentLog } from "../../src/base/log.ts";
import { Random } from "../../src/base/random.ts";
import { Client } from "../../src/client/client.ts";
import { findConnection } from "../../src/client/connection.ts";
import type { Role } from "../../src/contracts/api.ts";
import { openHeadStore } from "../../src/roles/head-home.ts";
import { serveHere } from "../../src/roles/up.ts";
import type { Fault } from "../../src/simulation/faults.ts";
import { SITE, writeConfig } from "../../src/simulation/site-config.ts";
import { SOUND_WIRE } from "../../src/simulation/wire.ts";
import { World } from "../../src/simulation/world.ts";
import { openTab } from "./browser.ts";
import { scratchDir } from "./scratch.ts";
import { eventually } from "./wait.ts";

const ROUND_MS = 250;
const HOUR_MS = 3_600_000;

/** Must come out as it went in, wherever a person can type. */
export const MARKUP = "<img src=x onerror=alert(1)> <b>&amp;</b>";

/**
 * Its idle nodes are cpu1 to cpu6, gpu1 and gpu2. `more` holds further keys of drover.yaml. `prepare` runs before the
 * head starts, which lists jobs only now and then.
 */
export async function startStand(browser: Browser, more: object = {}, prepare = (_world: World): void => {}) {
  const closers = new Closers();
  const home = scratchDir();
  onTestFinished(() => closers.close());
  const stopping = new AbortController().signal;
  const context = { home, configFile: undefined, clock: systemClock, log: silentLog, closers, stopping };
  const store = await openHeadStore(home, {});
  closers.add(() => store.destroy());
  const world = new World({
    nodes: 8,
    clock: systemClock,
    random: new Random(1),
    roundMs: ROUND_MS,
    readings: true,
    rackSize: 8,
    gpuShare: 0.25,
    bootMs: ROUND_MS,
    downAfterMs: HOUR_MS,
    rebootTimeoutMs: HOUR_MS,
    release: "24.11",
    returnToService: 1,
    load: 0,
    shortestJobMs: HOUR_MS,
    longestJobMs: HOUR_MS,
  });
  closers.add(() => world.close());
  prepare(world);
  const repair = { max_drained: 4, max_reboots: "4/1h" };
  const policy = { roundMs: ROUND_MS, stepDeadline: "1s", bootDeadline: "1h", hungAfter: "1h", repair, more };
  const head = await world.startHead(context, writeConfig(home, world.cluster, policy), store, SOUND_WIRE);
  const { url } = await serveHere(context, store, head, SITE, { host: "127.0.0.1", port: 0 });
  const client = new Client(findConnection(home));
  const sound = Array(8).fill({ health: "healthy", batchState: expect.stringMatching(/idle|alloc/) });
  const inBatch = async () => (await client.nodes()).filter(({ batchState }) => batchState !== null);
  await eventually(async () => expect(await inBatch()).toMatchObject(sound));

  const { cluster, controller } = world;
  return {
    home,
    cluster,
    controller,
    afflict: (node: string, fault: Fault) => cluster.afflict(cluster.machine(node), fault),

    /** As `the-operator` or `the-viewer`, in a window as narrow as a phone, five and a half hours ahead of UTC. */
    async signIn(role: Role, place: string) {
      const { token } = await client.createToken({ name: `the-${role}`, role, lifetimeMs: HOUR_MS });
      const tab = await openTab(browser, { viewport: { width: 360, height: 740 }, timezoneId: "Asia/Kolkata" });
      await tab.page.goto(`${url}/login?token=${token}${place}`);
      return tab;
    },

    /** Who is recorded in the events of this type. */
    async actorsOf(type: string) {
      return [...new Set((await client.events({ type })).map(({ actor }) => actor))];
    },
  };
}

export async function expectTidy(page: Page): Promise<void> {
  expect(await page.evaluate("document.documentElement.scrollWidth"), "the page's width").toBe(360);
  expect(await page.locator("main img").count(), "markup from people's text").toBe(0);
}

export async function expectNoButtons(page: Page): Promise<void> {
  expect(await page.locator("main").getByRole("button").allInnerTexts()).toEqual([]);
}
