// Checks the input sandbox as this node sees it, and copies it to the folder where the job runs if that is another.

import { chmodSync } from "node:fs";
import { join } from "node:path";
import { codeOf, DroverError, messageOf } from "../base/errors.ts";
import type { SandboxFile } from "../contracts/job-spec.ts";
import { sumFile } from "./file-sum.ts";

export async function stageIn(
  inputs: readonly SandboxFile[],
  folders: { readonly from: string; readonly to: string },
  signal: AbortSignal,
): Promise<void> {
  for (const input of inputs) {
    const path = join(folders.to, input.path);
    try {
      const copyTo = folders.from === folders.to ? undefined : path;
      const found = await sumFile(join(folders.from, input.path), { copyTo, signal });
      if (found.bytes !== input.bytes) throw new Error(`it has ${found.bytes} bytes instead of ${input.bytes}`);
      if (found.sha256 !== input.sha256) throw new Error("its checksum is not the one that was sent");
      if (input.executable && !found.executable) chmodSync(path, 0o700);
    } catch (cause) {
      signal.throwIfAborted();
      const why = codeOf(cause) === "ENOENT" ? "it is missing" : messageOf(cause);
      throw new DroverError(`the input ${input.path} cannot be staged: ${why}`, { cause });
    }
  }
}
