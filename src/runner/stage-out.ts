// Leaves a job's outputs in the attempt's work folder, and takes their sums.

import { join } from "node:path";
import { codeOf, messageOf } from "../base/errors.ts";
import type { SandboxFile } from "../contracts/job-spec.ts";
import { sumFile } from "./file-sum.ts";
import { findOutputs } from "./output-search.ts";

export interface StagedOut {
  readonly outputs: SandboxFile[];
  readonly warnings: string[];
  /** The first output that the job made and the site could not keep. */
  readonly failure?: string;
}

export async function stageOut(
  patterns: readonly string[],
  folders: { readonly from: string; readonly to: string },
): Promise<StagedOut> {
  const found = findOutputs(folders.from, patterns);
  const warnings = [...found.warnings];
  const outputs: SandboxFile[] = [];
  let failure: string | undefined;
  for (const [path, real] of found.files) {
    try {
      const copyTo = folders.from === folders.to ? undefined : join(folders.to, path);
      outputs.push({ path, ...(await sumFile(real, { copyTo })) });
    } catch (cause) {
      // A file that the job has made unreadable would be so at any site.
      if (codeOf(cause) === "EACCES") warnings.push(`${path} is left out of the output: it may not be read`);
      else failure ??= `the output ${path} cannot be kept: ${messageOf(cause)}`;
    }
  }
  return { outputs, warnings, failure };
}
