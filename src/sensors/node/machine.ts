// The machine under watch: what sensors and checks share, so that each thing is read once a round.

import { resolve } from "node:path";
import type { Clock } from "../../base/clock.ts";
import { KernelFiles } from "./kernel-files.ts";
import { Mounts } from "./mount-table.ts";
import { ProcessTable } from "./process-table.ts";
import { SpaceReader } from "./space.ts";

export class Machine {
  /** "/", or a folder that holds proc/ and sys/. */
  readonly root: string;
  readonly files: KernelFiles;
  readonly mounts: Mounts;
  readonly space: SpaceReader;
  readonly processes: ProcessTable;
  private readonly parts = new Map<unknown, object>();

  constructor(
    root: string,
    readonly clock: Clock,
    /** Undefined for a single run of the checks. On a diskless node it is empty at each boot. */
    readonly stateDir?: string,
  ) {
    this.root = resolve(root);
    this.files = new KernelFiles(this.root, clock);
    const prefix = this.root === "/" ? "" : this.root;
    this.mounts = new Mounts(prefix, this.files);
    this.space = new SpaceReader(prefix);
    this.processes = new ProcessTable(this.root, clock);
  }

  /** The one instance of a class that sensors and checks share, made on first use. Its `close` is called at the end. */
  shared<Part extends object>(PartClass: new (machine: Machine) => Part): Part {
    const part = this.parts.get(PartClass) ?? new PartClass(this);
    this.parts.set(PartClass, part);
    return part as Part;
  }

  /** The next question about a mount or its space goes to the kernel again. */
  forgetFileSystems(): void {
    this.mounts.forget();
    this.space.forget();
  }

  close(): void {
    for (const part of this.parts.values()) (part as { close?(): void }).close?.();
    this.files.close();
  }
}
