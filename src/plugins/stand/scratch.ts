// The folders that one test gives its plugin.

import { appendFileSync, mkdirSync, mkdtempSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export class Scratch {
  private readonly root = mkdtempSync(join(tmpdir(), "drover-stand-"));
  readonly dir = join(this.root, "scratch");
  readonly stateDir = join(this.root, "state");
  readonly close = (): void => {
    process.off("exit", this.close);
    rmSync(this.root, { recursive: true, force: true });
  };

  constructor() {
    process.once("exit", this.close);
    mkdirSync(this.dir);
    mkdirSync(this.stateDir);
  }

  path(name: string): string {
    return join(this.dir, name);
  }

  /** Puts the folder in place of `{scratch}`, in a text or in a list of them. */
  expand<Value>(value: Value): Value {
    if (Array.isArray(value)) return value.map((item) => this.expand(item)) as Value;
    return typeof value === "string" ? (value.replaceAll("{scratch}", () => this.dir) as Value) : value;
  }

  write(name: string, text: string, ageMs?: number): void {
    const path = this.path(name);
    const isFolder = name.endsWith("/");
    mkdirSync(isFolder ? path : dirname(path), { recursive: true });
    if (!isFolder) writeFileSync(path, this.expand(text), { mode: text.startsWith("#!") ? 0o755 : 0o644 });
    if (ageMs === undefined) return;
    // The plugin compares it with the machine's clock, not the simulated one.
    const time = new Date(Date.now() - ageMs);
    utimesSync(path, time, time);
  }

  append(name: string, text: string): void {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    appendFileSync(this.path(name), this.expand(text));
  }

  remove(name: string): void {
    rmSync(this.path(name), { recursive: true });
  }
}
