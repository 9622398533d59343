// `drover demo`: a head with a home of its own that is thrown away, over a simulated cluster that lives out a story.

import { existsSync, mkdtempSync, rmdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Endpoint } from "../base/config-values.ts";
import { DroverError } from "../base/errors.ts";
import { makeFolders } from "../base/files.ts";
import { recordedProcess } from "../base/process-record.ts";
import { Random } from "../base/random.ts";
import { demoHome, localConnectionPath, loginPath } from "../client/connection.ts";
import type { Daemon, DaemonContext } from "../roles/daemon.ts";
import type { HeadModules } from "../roles/head-modules.ts";
import { claimHome } from "../roles/head-service.ts";
import { serveHere } from "../roles/up.ts";
import type { Store } from "../store/store.ts";
import { settleNeighbours } from "./neighbours.ts";
import { Operator } from "./operator.ts";
import { settleProbes } from "./probe-past.ts";
import { demoPolicy, SITE, writeConfig } from "./site-config.ts";
import { Story } from "./story.ts";
import { SOUND_WIRE } from "./wire.ts";
import { World } from "./world.ts";

export interface DemoOptions {
  readonly nodes: number;
  readonly seed: number;
  readonly listen: Endpoint | undefined;
}

export async function startDemo(given: DaemonContext, { nodes, seed, listen }: DemoOptions): Promise<Daemon> {
  const home = makeHome(given);
  const context = { ...given, home };
  const store = await claimHome(context, {});
  const { head, begin } = await stageDemo(context, store, { nodes, seed });
  const { link } = await serveHere(context, store, head, SITE, listen);
  begin();

  const prefix = home === demoHome(given.home) ? "" : `DROVER_HOME=${home} `;
  return {
    readyLines: [
      `Drover is ready, and is watching a simulated cluster of ${nodes} nodes. The dashboard: ${link}`,
      `Nothing here is real. \`${prefix}drover status\` shows the same. Ctrl-C stops it, and leaves nothing behind.`,
    ],
    reload() {
      throw new DroverError("the demo does not reload its configuration");
    },
  };
}

/** The head runs, and nothing has happened yet. */
export async function stageDemo(
  context: DaemonContext,
  store: Store,
  { nodes, seed }: Omit<DemoOptions, "listen">,
): Promise<{ readonly head: HeadModules; begin(): void }> {
  const { home, clock, log, closers } = context;
  const roundMs = nodes <= 250 ? 2000 : 4000;
  const world = new World({
    nodes,
    clock,
    random: new Random(seed),
    roundMs,
    readings: true,
    rackSize: 16,
    gpuShare: 0.25,
    bootMs: 12_000,
    downAfterMs: 60_000,
    rebootTimeoutMs: 60_000,
    release: "24.11",
    returnToService: 1,
    load: 0.75,
    shortestJobMs: 60_000,
    longestJobMs: 600_000,
  });
  closers.add(() => world.close());
  const policy = demoPolicy(roundMs, nodes);
  const probes = await settleProbes(store, new Random(seed), clock.now());
  const more = { ...policy.more, ...settleNeighbours(home, clock.now()), probes };
  const config = writeConfig(home, world.cluster, { ...policy, more });
  const head = await world.startHead(context, config, store, SOUND_WIRE);
  const story = new Story(world, await Operator.of(head), log);
  closers.add(() => story.close());
  return {
    head,
    begin() {
      world.round();
      story.begin();
    },
  };
}

/** Where commands find it by themselves, unless they are meant for another head. */
function makeHome({ home, closers }: DaemonContext): string {
  const usual = demoHome(home);
  const realHeads = [join(home, "head.json"), localConnectionPath(home), loginPath(home)];
  const isTaken = realHeads.some(existsSync) || recordedProcess(join(usual, "head.pid")) !== undefined;
  const isNew = !existsSync(home);
  const made = !isTaken && makeAfresh(usual) ? usual : mkdtempSync(join(tmpdir(), "drover-demo-"));
  closers.add(() => {
    rmSync(made, { recursive: true, force: true });
    if (isNew) removeIfEmpty(home);
  });
  return made;
}

/** A demo that was killed has left its home there. */
function makeAfresh(path: string): boolean {
  try {
    rmSync(path, { recursive: true, force: true });
    makeFolders(path, 0o700);
    return true;
  } catch {
    return false;
  }
}

function removeIfEmpty(path: string): void {
  try {
    rmdirSync(path);
  } catch {
    // Something else has moved in since.
  }
}
