// Where Drover's own files lie at a site, and their removal.

import { posix } from "node:path";
import { DroverError } from "../../../base/errors.ts";
import type { SiteEntry } from "../../../contracts/site-list.ts";
import { DEFAULT_WORKDIR } from "../porter/workdir.ts";
import { isUploadedNode } from "./node-shelf.ts";
import type { Account } from "./probe.ts";
import type { SiteShell } from "./site-shell.ts";

const CLEAR = `
why=$(rm -f \${node:+"$node"} "$own"/runner-*.cjs 2>&1) || say refusal "$why"
`;

/** As the porter reads an entry's `workdir`. */
export function workdirAt(workdir: string | undefined, { user, home }: Account): string {
  const named = (workdir ?? DEFAULT_WORKDIR).replace(/\$USER\b|\$\{USER\}/g, () => user);
  return named.startsWith("~/") ? posix.join(home, named.slice(2)) : named;
}

/** Removes the runner, and Node.js if it was uploaded. What jobs have left is the user's, and stays. */
export async function clearSite(
  shell: SiteShell,
  { workdir, node }: Pick<SiteEntry, "workdir" | "node">,
  account: Account,
): Promise<void> {
  const own = posix.join(workdirAt(workdir, account), `.drover-${account.uid}`);
  const answers = await shell(CLEAR, { variables: { own, node: isUploadedNode(node) ? node : "" } });
  const refusal = answers.one("refusal");
  if (refusal !== undefined) throw new DroverError(`Drover's files there cannot be removed: ${refusal}`);
}
