// `drover check --drain` on a site with no head: debounces through a file, then drains or resumes this node.

import { uptime } from "node:os";
import { join } from "node:path";
import { sleep, systemClock } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import { makeFolders, readFileIfPresent, writeFileAtomic } from "../base/files.ts";
import { isRoot } from "../base/home.ts";
import { claimForThisProcess, forgetProcess } from "../base/process-record.ts";
import { detectBatchKind, openBatchSystem } from "../batch/open.ts";
import { type DebounceState, debounce } from "../checks/debounce.ts";
import type { CheckDefinition } from "../checks/definitions.ts";
import type { CheckResult } from "../contracts/health.ts";
import { type HookMemory, handleOnNode } from "../repair/hook.ts";
import type { Config } from "./config.ts";

interface HookState {
  readonly checks: readonly DebounceState[];
  readonly drain?: HookMemory;
}

const LOCK_WAIT_MS = 30_000;

export async function drainFromHook(
  home: string,
  config: Config,
  node: string,
  definitions: readonly CheckDefinition[],
  results: readonly CheckResult[],
): Promise<{ handled: boolean; message: string }> {
  const dir = await lockStateDir(home, node);
  if (dir === undefined) return { handled: true, message: "another run is still handling this node" };
  const path = join(dir, "hook.json");
  try {
    const before = readState(path);
    const now = { monotonic: uptime() * 1000, wall: Date.now() };
    const checks = definitions.flatMap(({ id, debounce: rule }) => {
      const result = results.find((candidate) => candidate.id === id);
      return result
        ? [
            debounce(
              before.checks.find(({ check }) => check.id === id),
              result,
              rule,
              now,
            ),
          ]
        : [];
    });
    const save = (drain: HookMemory | undefined): void =>
      writeFileAtomic(path, JSON.stringify({ checks, drain } satisfies HookState));
    save(before.drain);
    const states = checks.map(({ check }) => check);
    try {
      const batch = await openBatchSystem({
        kind: config.batch ?? detectBatchKind() ?? "slurm",
        helper: config.repair.helper,
      });
      const options = { node, batch, limit: config.repair.max_drained, clock: systemClock, remember: save };
      return { handled: true, message: await handleOnNode(options, states, before.drain) };
    } catch (error) {
      // A failing hook makes Slurm drain the node, which is right only for a sick one.
      return { handled: !states.some(({ status }) => status === "critical"), message: messageOf(error) };
    }
  } finally {
    forgetProcess(join(dir, "hook.pid"));
  }
}

/** The folder, once this process holds it. Several jobs may end, and run their epilogs, at the same moment. */
async function lockStateDir(home: string, node: string): Promise<string | undefined> {
  try {
    return await lock(join(home, "state", node));
  } catch (error) {
    // The disk that is full or read-only may be the very fault to drain for.
    if (!isRoot()) throw error;
    return await lock(join("/run/drover", node));
  }
}

async function lock(dir: string): Promise<string | undefined> {
  makeFolders(dir, 0o700);
  const deadline = systemClock.monotonic() + LOCK_WAIT_MS;
  while (claimForThisProcess(join(dir, "hook.pid")) !== undefined) {
    if (systemClock.monotonic() > deadline) return undefined;
    await sleep(systemClock, 50);
  }
  return dir;
}

/** Damaged state is as good as none: the checks must prove themselves again. */
function readState(path: string): HookState {
  try {
    const state: HookState = JSON.parse(readFileIfPresent(path) ?? "");
    return state.checks.every(({ check, same, bad }) => check && same && bad) ? state : { checks: [] };
  } catch {
    return { checks: [] };
  }
}
