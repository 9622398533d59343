// What drivers can keep a caller waiting for: read by a child with a deadline, one at a time, and shared by all who ask.

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Clock } from "../../../base/clock.ts";
import { type CommandResult, describeFailure, runCommand } from "../../../base/command.ts";
import { isRoot } from "../../../base/home.ts";
import { findProgram, searchPath, whyNotRootOwned } from "../../../base/programs.ts";
import { subtype } from "../../../contracts/envelope.ts";
import { METRIC, type Readings } from "../../../contracts/readings.ts";
import type { Machine } from "../machine.ts";
import type { NodeSensor } from "../node-sensor.ts";

/** `not-asked`: a tool or a permission is lacking, which says nothing about the hardware. */
export interface NoReading {
  readonly kind: "hung" | "not-asked" | "unreadable";
  readonly cause: string;
}

/** Checks of one round share a reading, and no two rounds do. */
export const SAME_ROUND_MS = 100;

const MAX_OUTPUT_BYTES = 32 << 20;
const FILES_TIMEOUT_MS = 10_000;

export class SharedReading<T> {
  private pending: Promise<T> | undefined;
  private last: { readonly at: number; readonly value: T } | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly take: () => Promise<T>,
  ) {}

  get latest(): T | undefined {
    return this.last?.value;
  }

  async get(maxAgeMs: number): Promise<T> {
    if (this.last !== undefined && this.clock.monotonic() - this.last.at < maxAgeMs) return this.last.value;
    this.pending ??= this.take()
      .then((value) => {
        this.last = { at: this.clock.monotonic(), value };
        return value;
      })
      .finally(() => {
        this.pending = undefined;
      });
    return this.pending;
  }
}

/** Runs children for one target. While one is stuck in the kernel, its result is repeated and no other starts. */
export class Children {
  private stuck: CommandResult | undefined;

  constructor(private readonly machine: Machine) {}

  /** Root runs only what nobody else can replace. */
  async tool(name: string, words: readonly string[], timeoutMs: number): Promise<CommandResult> {
    const program = this.find(name);
    if (program === undefined) return { kind: "not-started", cause: `${name} is not installed` };
    const doubt = isRoot() ? whyNotRootOwned(program) : undefined;
    if (doubt !== undefined) return { kind: "not-started", cause: `${name} was not run: ${doubt}` };
    return this.run([program, ...words], timeoutMs, { ...process.env, LC_ALL: "C" });
  }

  /** The readable files that match shell patterns below the root, by path. Patterns are constants, never input. */
  async files(what: string, patterns: readonly string[]): Promise<Map<string, string> | NoReading> {
    const script = `IFS=" "; cd "$1" && exec grep -asH "" $2`;
    const argv = ["/bin/sh", "-c", script, "sh", this.machine.root, patterns.join(" ")];
    const result = await this.run(argv, FILES_TIMEOUT_MS, { PATH: "/usr/bin:/bin", LC_ALL: "C" });
    // grep gives 2 if any one file is absent or unreadable.
    if (result.kind !== "exited" || result.status > 2) return noReading(what, result);
    const files = new Map<string, string>();
    // A folder's name may hold a colon, as a PCI address does; a file's own name ends in a letter here.
    for (const [, path = "", line = ""] of result.stdout.matchAll(/^(\S*?\/[a-z_]+):(.*)$/gm)) {
      files.set(path, files.has(path) ? `${files.get(path)}\n${line}` : line);
    }
    return files;
  }

  private async run(argv: readonly string[], timeoutMs: number, env: NodeJS.ProcessEnv): Promise<CommandResult> {
    if (this.stuck !== undefined) return this.stuck;
    const result = await runCommand(argv, { timeoutMs, env, cwd: "/", maxOutputBytes: MAX_OUTPUT_BYTES });
    if (result.kind !== "timed-out") return result;
    this.stuck = result;
    void result.gone.then(() => {
      this.stuck = undefined;
    });
    return result;
  }

  private find(name: string): string | undefined {
    const candidates = searchPath().map((folder) => join(folder, name));
    return candidates.find((path) => this.cannotHang(path) && findProgram(path) !== undefined);
  }

  private cannotHang(path: string): boolean {
    // The mounts of a recorded tree say nothing about this machine's programs.
    if (this.machine.root !== "/") return true;
    try {
      const { mount } = this.machine.mounts.locate(path);
      return mount === undefined || mount.local || mount.path === "/";
    } catch {
      return false;
    }
  }
}

export function noReading(what: string, result: CommandResult): NoReading {
  return { kind: result.kind === "timed-out" ? "hung" : "not-asked", cause: describeFailure(what, result) };
}

/** The names in a folder below the root; none if it is absent or closed. */
export function namesIn(machine: Machine, folder: string): string[] {
  const path = join(machine.root, folder);
  try {
    // Asking first is far cheaper than the exception.
    return existsSync(path) ? readdirSync(path) : [];
  } catch {
    return [];
  }
}

/** `read` gives undefined at once for absent hardware. It may reuse a reading that a check took since its last call. */
export function slowSensor(
  group: string,
  everyMs: number,
  read: (maxAgeMs: number) => Promise<Readings | undefined> | undefined,
): NodeSensor {
  const type = subtype(METRIC, group);
  return {
    kind: "sensor",
    name: group,
    produces: [type],
    everyMs,
    deadlineMs: 180_000,
    sample: (context, maxAgeMs = everyMs * 0.8) =>
      read(maxAgeMs)?.then((readings) => {
        if (readings !== undefined) context.publish(type, readings);
      }),
  };
}
