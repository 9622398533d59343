// What `drover site connect` needs of the configuration and of the broker.

import { existsSync } from "node:fs";
import { DroverError, InputError, NotFoundError } from "../base/errors.ts";
import { didYouMean, oneLine } from "../base/text.ts";
import type { SshSite } from "../jobs/sites/ssh/link.ts";
import { findBroker } from "./broker-finder.ts";
import { brokerFiles } from "./broker-home.ts";
import { loadConfig } from "./config.ts";

const HOW_TO_ADD = "`drover site add NAME ssh://USER@HOST` adds one";

/** Without names, all that are reached over ssh. */
export function sshSitesNamed(names: readonly string[], home: string, configFile: string | undefined): SshSite[] {
  const { sites = [] } = loadConfig(home, configFile);
  if (names.length === 0) {
    const all = sites.flatMap(({ name, ssh }) => (ssh === undefined ? [] : { name, ssh }));
    if (all.length === 0) throw new InputError(`no site is reached over ssh; ${HOW_TO_ADD}`);
    return all;
  }
  const known = sites.map(({ name }) => name);
  return names.map((typed) => {
    const site = sites.find(({ name }) => name.toLowerCase() === typed.toLowerCase());
    if (!site) {
      throw new NotFoundError(
        `there is no site called ${oneLine(typed, 100)}${didYouMean(typed, known) || `; ${HOW_TO_ADD}`}`,
      );
    }
    if (site.ssh === undefined) throw new InputError(`${site.name} has no ssh: in its entry, so it has no login`);
    return { name: site.name, ssh: site.ssh };
  });
}

/** A broker that runs notices the login by itself. One that a restart has ended may have left jobs open. */
export async function resumeJobs(home: string, warn: (message: string) => void): Promise<void> {
  if (!existsSync(brokerFiles(home).lock)) return;
  try {
    await findBroker({ home, configFile: undefined, placesJobs: false });
  } catch (error) {
    if (!(error instanceof DroverError)) throw error;
    warn(`drover: open jobs are not followed yet: ${error.message}`);
  }
}
