// What one attempt takes from its site's data before it runs, and leaves there afterwards.

import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { DroverError, messageOf } from "../../base/errors.ts";
import type { AttemptOrder } from "../../contracts/attempt.ts";
import type { SandboxFile } from "../../contracts/job-spec.ts";
import type { AttemptFolder } from "../attempt-folder.ts";
import type { Recorder } from "../recorder.ts";
import { takeCached } from "./cached-inputs.ts";
import { checkpointState, numberOf, restoreCheckpoint } from "./checkpoints.ts";
import { type DataPlaces, placesBeside } from "./places.ts";
import { leaveSiteOutput, linkSiteInput } from "./site-outputs.ts";

export class AttemptData {
  /** Such a job runs on the shared file system, where its files outlast the node. */
  readonly hasCheckpoint: boolean;
  private readonly places: DataPlaces;
  private checkpointAtStart: string | undefined;

  constructor(
    private readonly folder: AttemptFolder,
    private readonly order: AttemptOrder,
    private readonly recorder: Recorder,
  ) {
    this.hasCheckpoint = Boolean(order.payload.data?.checkpoint.length);
    this.places = placesBeside(folder);
  }

  /** Before its parents' files, which may replace those of a batch script. */
  takeCached(cwd: string, signal: AbortSignal): Promise<void> {
    return takeCached(this.order.cached ?? [], { cache: this.places.cache, to: cwd }, signal);
  }

  /** The folder that the links to its SiteInput lead to, if it has any. */
  get linkedFolders(): string[] {
    return this.order.payload.data?.siteInputs.length ? [this.places.outputs] : [];
  }

  /** After the other inputs, since a checkpoint replaces one of its name. Gives words for the stage's outcome. */
  async bring(cwd: string, signal: AbortSignal): Promise<string> {
    const { folder, order, recorder, places } = this;
    const { cached = [] } = order;
    for (const input of order.payload.data?.siteInputs ?? []) linkSiteInput(places.outputs, input, cwd);
    const fromCache = cached.length > 0 ? `; ${cached.length} from the site's cache` : "";
    if (!this.hasCheckpoint) return fromCache;
    const from = await restoreCheckpoint(folder, order, signal);
    this.checkpointAtStart = checkpointState(cwd, order);
    recorder.checkpoint("open");
    if (from !== undefined) return `${fromCache}; the checkpoint of attempt ${from}`;
    return numberOf(order) > 1 ? `${fromCache}; no checkpoint is at this site` : fromCache;
  }

  /** Once the job's processes are gone. */
  noteCheckpoint(): void {
    if (this.checkpointAtStart === undefined) return;
    const state = checkpointState(this.folder.work, this.order);
    this.recorder.checkpoint(state === "" || state === this.checkpointAtStart ? "unchanged" : "written");
  }

  /** Of a job that has succeeded. Gives the first failure. */
  leave(cwd: string, outputs: readonly SandboxFile[]): string | undefined {
    const { jobId, sentAt = new Date().toISOString(), payload } = this.order;
    const named = payload.data?.siteOutputs ?? [];
    const failures = named.flatMap((output) => {
      // What is reached through a link may lie within it.
      const others = [...outputs, ...named.filter((other) => other !== output)];
      const isNeeded = others.some(({ path }) => overlap(path, output.path) || isLinked(cwd, path));
      try {
        leaveSiteOutput(this.places.outputs, output, { cwd, isNeeded, job: jobId, time: sentAt });
        return [];
      } catch (error) {
        const message = `SiteOutput: ${output.path} is not kept: ${messageOf(error)}`;
        if (!(error instanceof DroverError)) return message;
        // That is the job's own doing, which a retry would repeat.
        this.recorder.warn(message);
        return [];
      }
    });
    return failures[0];
  }
}

function overlap(one: string, other: string): boolean {
  return `${one}/`.startsWith(`${other}/`) || other.startsWith(`${one}/`);
}

function isLinked(cwd: string, path: string): boolean {
  return existsSync(join(cwd, path)) && realpathSync(join(cwd, path)) !== join(cwd, path);
}
