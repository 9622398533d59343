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

  constructor(
    root: string,
    readonly clock: Clock,
  ) {
    this.root = resolve(root);
    this.files = new KernelFiles(this.root, clock);
    const prefix = this.root === "/" ? "" : this.root;
    this.mounts = new Mounts(prefix, this.files);
    this.space = new SpaceReader(prefix);
    this.processes = new ProcessTable(this.root, clock);
  }

  /** The next question about a mount or its space goes to the kernel again. */
  forgetFileSystems(): void {
    this.mounts.forget();
    this.space.forget();
  }

  close(): void {
    this.files.close();
  }
}
