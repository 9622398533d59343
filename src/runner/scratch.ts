// A job's folder on the node's own disk, where the site has asked for one.

import { mkdtempSync, realpathSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { codeOf, DroverError, messageOf } from "../base/errors.ts";
import { expandVariables } from "./job-environment.ts";

/** `template` may name variables that only the node knows, such as $TMPDIR. */
export function makeScratch(template: string, attemptId: string): string {
  // An unset variable would silently turn $LOCAL/jobs into /jobs.
  const unset = [...template.matchAll(/(?<!\\)\$\{?([A-Za-z_]\w*)/g)].find(([, name = ""]) => !process.env[name]);
  if (unset) throw new DroverError(`the scratch folder ${template} names $${unset[1]}, which is not set on this node`);
  const parent = expandVariables(template, process.env, "the scratch folder");
  if (!isAbsolute(parent)) throw new DroverError(`the scratch folder ${parent} is not an absolute path`);
  try {
    return realpathSync(mkdtempSync(join(parent, `drover-${attemptId}-`)));
  } catch (cause) {
    const why = codeOf(cause) === "ENOENT" ? "it is not on this node" : messageOf(cause);
    throw new DroverError(`the scratch folder ${parent} cannot be used: ${why}`, { cause });
  }
}
