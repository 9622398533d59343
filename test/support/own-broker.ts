// A researcher with a home and a folder of their own, whose jobs run on this machine.

import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type BrokerAddress, runningBroker } from "../../src/roles/broker-home.ts";
import { drover, droverJson, startDaemon } from "./drover.ts";
import { writeTree } from "./scratch.ts";
import { eventually } from "./wait.ts";

export class Researcher {
  readonly dir = mkdtempSync(join(tmpdir(), "drover-test-"));
  readonly home = join(this.dir, "home");
  private readonly options = { env: { DROVER_HOME: this.home } };

  constructor() {
    this.configure("");
  }

  /** Whatever batch system this machine has, it is not used. */
  configure(yaml: string): void {
    writeTree(this.home, { "drover.yaml": `batch: local\ndefault_checks: false\n${yaml}` });
  }

  /** Writes a shell script, and the JDL that runs it. Gives that file's path. */
  describe(name: string, script: string, attributes = ""): string {
    const jdl = `Executable = "${name}.sh";\nInputSandbox = "${name}.sh";\n${attributes}\n`;
    writeTree(this.dir, { [`${name}.sh`]: `#!/bin/sh\n${script}\n`, [`${name}.jdl`]: jdl });
    return join(this.dir, `${name}.jdl`);
  }

  run(...words: string[]) {
    return drover(words, this.options);
  }

  json(...words: string[]) {
    return droverJson(words, this.options);
  }

  start(...words: string[]) {
    return startDaemon(words, this.options);
  }

  read(path: string): string {
    return readFileSync(join(this.dir, path), "utf8");
  }

  broker(): Promise<BrokerAddress> {
    return eventually(() => {
      const address = runningBroker(this.home);
      if (address === undefined) throw new Error("no broker runs");
      return address;
    });
  }

  async leave(): Promise<void> {
    await this.run("broker", "--stop");
    // A runner or porter that is just ending may still write there.
    await eventually(() => rmSync(this.dir, { recursive: true, force: true }));
  }
}
