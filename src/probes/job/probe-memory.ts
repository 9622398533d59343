// What the command line remembers of one probe of one service between its calls. Only the holder of the lock writes.

import { createHash } from "node:crypto";
import { statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { messageOf } from "../../base/errors.ts";
import { makeFolders, writeFileAtomic } from "../../base/files.ts";
import { makeHome } from "../../base/home.ts";
import { readJsonFile } from "../../base/json-file.ts";
import { probeResult } from "../../contracts/probes.ts";
import { type FileLock, tryLock } from "../../store/file-lock.ts";
import { flavourNames, type JobProbeRequest } from "./request.ts";
import { type ProbeRun, probeRun } from "./run.ts";

const remembered = z.object({
  /** The one that has no result yet. */
  run: probeRun.optional(),
  last: probeResult.optional(),
  timeoutsInRow: z.number().int().min(0),
  /** Runs whose jobs have yet to be removed. */
  clearing: z.array(probeRun),
});
export type Remembered = z.infer<typeof remembered>;

export class ProbeMemory {
  /** The name of its jobs, by which they are found if the file is lost. */
  readonly jobName: string;
  state: Remembered = { timeoutsInRow: 0, clearing: [] };
  /** Why the file was of no use. */
  damage: string | undefined;
  private readonly path: string;

  constructor(home: string, request: JobProbeRequest) {
    const { probe, site, host, queue, vo, flavours = [], mpiStart = false, attributes } = request;
    const subject = [home, site, host?.toLowerCase(), queue, vo, flavourNames(flavours).sort(), mpiStart, attributes];
    this.jobName = `probe-${probe}-${createHash("sha256").update(JSON.stringify(subject)).digest("hex").slice(0, 12)}`;
    makeHome(home);
    makeFolders(join(home, "probe-runs"), 0o700);
    this.path = join(home, "probe-runs", this.jobName);
  }

  /** Reads the state, and gives the lock unless another call has it. */
  open(): FileLock | undefined {
    const lockPath = `${this.path}.lock`;
    // A sound one is empty, and any other could never be locked again.
    if (statSync(lockPath, { throwIfNoEntry: false })?.size) truncateSync(lockPath);
    const lock = tryLock(lockPath);
    try {
      this.state = readJsonFile(`${this.path}.json`, remembered) ?? this.state;
      this.damage = undefined;
    } catch (error) {
      this.damage = messageOf(error);
    }
    return lock;
  }

  keep(run: ProbeRun): void {
    const { state } = this;
    const isOpen = run.phase !== "clearing" && run.phase !== "over";
    const hasJustEnded = !isOpen && state.run?.key === run.key;
    const others = state.clearing.filter(({ key }) => key !== run.key);
    this.state = {
      ...state,
      ...(isOpen && { run }),
      ...(hasJustEnded && { run: undefined, last: run.result ?? state.last, timeoutsInRow: run.timeoutsInRow }),
      clearing: run.phase === "clearing" ? [...others, { ...run, result: undefined }] : others,
    };
    writeFileAtomic(`${this.path}.json`, `${JSON.stringify(this.state)}\n`);
  }
}
