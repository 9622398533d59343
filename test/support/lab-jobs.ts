// Users' jobs on a lab site, as Slurm itself tells of them.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { CONTROLLER, type Site } from "./site.ts";
import { eventually } from "./wait.ts";

export class LabJob {
  private constructor(
    private readonly site: Site,
    private readonly name: string,
    readonly id: string,
  ) {}

  /** The script finds in `$END` the name of the file that `finish` makes. */
  static async submit(site: Site, name: string, options: readonly string[], script: string): Promise<LabJob> {
    const argv = ["sbatch", "--parsable", `--output=${name}.out`, "--open-mode=append", ...options, "--wrap", script];
    const env = { END: join(site.lab.share, `${name}.end`), OMPI_MCA_mpi_yield_when_idle: "1" };
    const { status, stdout, stderr } = await site.lab.exec(CONTROLLER, argv, { user: "labuser", env });
    expect(status, stderr).toBe(0);
    return new LabJob(site, name, stdout.trim());
  }

  /** Of all its runs. */
  output(): string {
    const path = join(this.site.lab.share, `${this.name}.out`);
    return existsSync(path) ? readFileSync(path, "utf8") : "";
  }

  async state(): Promise<string> {
    return (await this.site.lab.sh(CONTROLLER, `squeue -h -t all -j ${this.id} -o %T`)).trim();
  }

  until(state: string): Promise<void> {
    return eventually(async () => expect(await this.state()).toBe(state));
  }

  async finish(): Promise<void> {
    writeFileSync(join(this.site.lab.share, `${this.name}.end`), "");
    await this.until("COMPLETED");
  }
}
