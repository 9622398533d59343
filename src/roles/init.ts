// `drover init`: makes a home fit to run a head. Running it again keeps the authority, the store and drover.yaml.

import { writeFileSync } from "node:fs";
import { isIP } from "node:net";
import { hostname } from "node:os";
import { join } from "node:path";
import { InputError } from "../base/errors.ts";
import { findConfigFile, makeHome } from "../base/home.ts";
import { NODE_NAME } from "../base/hostlist.ts";
import { Enrolments } from "../fleet/enrolments.ts";
import { type Config, loadConfig } from "./config.ts";
import { type HeadDetails, writeHeadDetails } from "./head-details.ts";
import { certifyHead, openHeadStore, writeBusConfig } from "./head-home.ts";

export interface Initialised {
  readonly config: Config;
  readonly configKept: boolean;
}

export async function initHead(
  home: string,
  configFile: string | undefined,
  details: HeadDetails,
  now: number,
): Promise<Initialised> {
  const { site, address } = details;
  if (!NODE_NAME.test(site)) throw new InputError(`--site: "${site}" may hold only letters, digits, _ . and -`);
  if (!isIP(address) && !NODE_NAME.test(address)) {
    throw new InputError(`--address: "${address}" is not a host name or an IP address; ports are set in drover.yaml`);
  }
  makeHome(home);
  const configKept = findConfigFile(home, configFile) !== undefined;
  if (!configKept) writeFileSync(join(home, "drover.yaml"), firstConfiguration(site));
  const config = loadConfig(home, configFile);

  const listening = [config.listen?.host, config.bus.listen.host].filter((host) => host !== undefined);
  await certifyHead(
    home,
    site,
    [address, hostname(), ...listening.filter((host) => !["0.0.0.0", "::"].includes(host))],
    now,
  );
  const store = await openHeadStore(home, config);
  try {
    writeBusConfig(home, config, await new Enrolments(store).nodes());
  } finally {
    await store.destroy();
  }
  writeHeadDetails(home, details);
  return { config, configKept };
}

// Only `site` is set, so that whatever is appended cannot repeat a key.
function firstConfiguration(site: string): string {
  return `# Every key is optional. \`drover config check\` finds mistakes; SIGHUP makes the head read this again.
site: "${site}"

# checks:
#   - { id: scratch, check: filesystem, mount: /tmp, max_used: 90% }
#   - { id: sshd, check: process, name: sshd, nodes: "n[01-16]" }

# repair:
#   mode: act           # the default, observe, only records what it would do
#   max_drained: 10%
`;
}
