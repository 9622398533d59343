// `drover site list` without a head: reads each site once.

import { setMaxListeners } from "node:events";
import { systemClock as clock } from "../base/clock.ts";
import { silentLog } from "../base/log.ts";
import type { SiteGlance } from "../contracts/site-model.ts";
import { Directory } from "../info/directory/directory.ts";
import { glanceOf } from "../info/directory/known-site.ts";
import { timingOf } from "../info/directory/settings.ts";
import { readingOfModel, type SiteSource } from "../info/directory/source.ts";
import { LocalVerdicts } from "../info/verdicts/local-verdicts.ts";
import { siteSources } from "../jobs/sites/site-sources.ts";
import { loadConfig } from "./config.ts";
import { findHeadDetails } from "./head-details.ts";
import { siteIdentity } from "./site-identity.ts";
import { readSite } from "./site-without-head.ts";

export async function readSitesOnce(home: string, configFile: string | undefined): Promise<SiteGlance[]> {
  const config = loadConfig(home, configFile);
  const { name } = siteIdentity(config, findHeadDetails(home));
  const here: SiteSource = {
    name,
    kind: "self",
    address: "this machine",
    read: async () => readingOfModel(name, await readSite(home, configFile)),
  };
  const leaving = new AbortController();
  setMaxListeners(0, leaving.signal);
  const listed = siteSources(config.sites ?? [], home, clock, leaving.signal);
  const namesake = listed.find((source) => source.name.toLowerCase() === name.toLowerCase());
  const others = listed.filter((source) => source !== namesake);
  const directory = new Directory({ clock, log: silentLog, verdicts: new LocalVerdicts(home, clock) });
  const timing = timingOf(config.directory, config.interval);
  await directory.follow([namesake?.overridesOwn ? namesake : here, ...others], timing);
  directory.close();
  leaving.abort();
  return directory.sites().map(glanceOf);
}
