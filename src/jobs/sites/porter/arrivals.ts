// The inputs of a submit call: each is received once, and every attempt that names it gets a copy of its own.

import { createHash } from "node:crypto";
import { chmodSync, constants, copyFileSync, existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname, join } from "node:path";
import { codeOf } from "../../../base/errors.ts";
import type { AttemptOrder } from "../../../contracts/attempt.ts";
import type { SandboxFile } from "../../../contracts/job-spec.ts";
import type { AttemptFolder } from "../../../runner/attempt-folder.ts";
import { SiteRefused } from "../job-site.ts";
import { travellingInputs } from "../travelling-inputs.ts";
import type { ByteReader } from "./byte-reader.ts";

export class Arrivals {
  private readonly path: string;
  /** How many copies of each are still to be made, by checksum. */
  private readonly uses = new Map<string, number>();
  private readonly wrong = new Set<string>();

  /** They lie in the first attempt's folder, with which they are removed after a crash. */
  constructor(folder: AttemptFolder, takers: readonly AttemptOrder[]) {
    mkdirSync(folder.path, { recursive: true, mode: 0o700 });
    this.path = mkdtempSync(join(folder.path, "incoming-"));
    for (const { sha256 } of takers.flatMap(({ inputs }) => inputs)) {
      this.uses.set(sha256, (this.uses.get(sha256) ?? 0) + 1);
    }
  }

  /** `orders` are all of the call, also those that have their inputs already. */
  async receive(orders: readonly AttemptOrder[], contents: ByteReader): Promise<void> {
    for (const { sha256, bytes } of travellingInputs(orders)) {
      const file = await open(join(this.path, sha256), "wx");
      const sum = createHash("sha256");
      try {
        for await (const chunk of contents.bytes(bytes)) {
          sum.update(chunk);
          await file.writeFile(chunk);
        }
      } finally {
        await file.close();
      }
      if (sum.digest("hex") !== sha256) this.wrong.add(sha256);
    }
  }

  /** The sandbox appears whole or not at all, and the order after it. */
  prepare(folder: AttemptFolder, order: AttemptOrder): void {
    mkdirSync(folder.path, { recursive: true, mode: 0o700 });
    const incoming = mkdtempSync(join(folder.path, "incoming-"));
    try {
      for (const input of order.inputs) this.place(input, join(incoming, input.path));
      if (!existsSync(folder.work)) renameSync(incoming, folder.work);
    } finally {
      rmSync(incoming, { recursive: true, force: true });
    }
    folder.writeOrder(order);
  }

  remove(): void {
    rmSync(this.path, { recursive: true, force: true });
  }

  /** Never a hard link, through which one job could change another's input. */
  private place({ sha256, path: name, executable }: SandboxFile, path: string): void {
    if (this.wrong.has(sha256)) throw new SiteRefused(`the input ${name} has a wrong checksum`, "job");
    const clash = () => new SiteRefused(`the input ${name} has the name of another, or lies within one`, "job");
    try {
      mkdirSync(dirname(path), { recursive: true });
    } catch (error) {
      throw codeOf(error) === "EEXIST" || codeOf(error) === "ENOTDIR" ? clash() : error;
    }
    if (existsSync(path)) throw clash();
    const left = (this.uses.get(sha256) ?? 1) - 1;
    this.uses.set(sha256, left);
    if (left === 0) renameSync(join(this.path, sha256), path);
    else copyFileSync(join(this.path, sha256), path, constants.COPYFILE_FICLONE);
    chmodSync(path, executable ? 0o755 : 0o644);
  }
}
