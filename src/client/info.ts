// Calls for the information service.

import type { SiteModel } from "../contracts/site-model.ts";
import type { Connection } from "./connection.ts";
import { request } from "./http.ts";

export function siteModelOf(head: Connection): Promise<SiteModel> {
  return request(head, "GET", "/info/site");
}
