// Gives a job copies of its inputs from the site's cache, so that nothing it does to them reaches another job.

import { chmodSync, rmSync } from "node:fs";
import { join } from "node:path";
import { codeOf, DroverError, messageOf } from "../../base/errors.ts";
import type { SandboxFile } from "../../contracts/job-spec.ts";
import { CACHE_LOSS } from "../../contracts/site-data.ts";
import { sumFile } from "../file-sum.ts";

export async function takeCached(
  inputs: readonly SandboxFile[],
  folders: { readonly cache: string; readonly to: string },
  signal: AbortSignal,
): Promise<void> {
  const lost: string[] = [];
  for (const input of inputs) {
    const [entry, copyTo] = [join(folders.cache, input.sha256), join(folders.to, input.path)];
    const found = await sumFile(entry, { copyTo, signal }).catch((cause: unknown) => {
      signal.throwIfAborted();
      if (codeOf(cause) === "ENOENT") return undefined;
      throw new DroverError(`the input ${input.path} cannot be staged: ${messageOf(cause)}`, { cause });
    });
    if (found?.sha256 === input.sha256) {
      if (input.executable) chmodSync(copyTo, 0o700);
    } else {
      // The next attempt then sends it again. All are looked at, so that one retry mends them all.
      if (found) rmSync(entry, { force: true });
      lost.push(input.path);
    }
  }
  if (lost.length > 0) throw new DroverError(`${CACHE_LOSS}: ${lost.join(", ")}`);
}
