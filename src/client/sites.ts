// Calls for the directory of sites.

import type { SiteGlance } from "../contracts/site-model.ts";
import type { Connection } from "./connection.ts";
import { request } from "./http.ts";

export function listSites(head: Connection): Promise<SiteGlance[]> {
  return request(head, "GET", "/sites");
}
