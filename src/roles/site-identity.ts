// What a site model takes from the configuration and the head's home.

import { hostname } from "node:os";
import { localNodeName } from "../base/home.ts";
import type { SiteInputs } from "../info/model/inputs.ts";
import { API_PORT, type Config } from "./config.ts";
import type { HeadDetails } from "./head-details.ts";

export function siteIdentity(config: Config, details: HeadDetails | undefined): Omit<SiteInputs, "time"> {
  return {
    name: config.site ?? details?.site ?? localNodeName(),
    host: details?.address ?? hostname(),
    port: config.listen?.port || API_PORT,
    settings: config.info,
    overtaking: config.overtake,
    groups: config.groups,
  };
}
