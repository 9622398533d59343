// Sends an uploaded Node.js again when a call finds that the site has purged it.

import type { SiteEntry } from "../../../contracts/site-list.ts";
import { SiteUnreachable } from "../job-site.ts";
import { type callPorter, NoPorter } from "../porter-call.ts";
import type { SshLink } from "../ssh/link.ts";
import { isUploadedNode, NodeShelf } from "./node-shelf.ts";
import { uploadNode } from "./node-upload.ts";
import { siteShell } from "./site-shell.ts";

/** As sh, csh and fish say it. Other languages are known by the status. */
const NO_PROGRAM = /not found|no such file|unknown command/i;
const NOT_FOUND_STATUS = 127;

/** By the address and the path, since a site's jobs and its description are separate callers. */
const underWay = new Map<string, Promise<void>>();

/** `home` is DROVER_HOME. A call that found no Node has done nothing, so it can be made again. */
export function restoringNode(run: typeof callPorter, site: SiteEntry, link: SshLink, home: string): typeof callPorter {
  const { node } = site;
  if (!isUploadedNode(node)) return run;
  const key = JSON.stringify([site.ssh, node]);
  return async (command, call) => {
    try {
      return await run(command, call);
    } catch (error) {
      const isNamed = error instanceof NoPorter && error.said.includes(node);
      if (!(isNamed && (error.status === NOT_FOUND_STATUS || NO_PROGRAM.test(error.said)))) throw error;
    }
    const restoring = underWay.get(key) ?? restore(site.name, node, link, home).finally(() => underWay.delete(key));
    underWay.set(key, restoring);
    await restoring;
    if (call.signal?.aborted) throw new SiteUnreachable("the site had purged Node.js, which has been sent again");
    return await run(command, call);
  };
}

async function restore(name: string, node: string, link: SshLink, home: string): Promise<void> {
  const kept = await new NodeShelf(home).find(node);
  if (kept === undefined) {
    const advice = `\`drover site add ${name} --update\` sends another`;
    throw new SiteUnreachable(`${node} is gone from the site, and this machine has no copy; ${advice}`);
  }
  const free = await link.sessions.take("transfer");
  try {
    const shell = siteShell((command) => link.words(command));
    await uploadNode(shell, kept, node);
  } finally {
    free();
  }
}
