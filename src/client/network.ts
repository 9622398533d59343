// Calls for the network between sites.

import type { Link, Measurement, NetworkMap } from "../contracts/links.ts";
import type { Connection } from "./connection.ts";
import { request } from "./http.ts";

export function networkMap(head: Connection): Promise<NetworkMap> {
  return request(head, "GET", "/network");
}

/** Answers once the tests are done. */
export function measureLink(head: Connection, peer: string): Promise<Measurement> {
  return request(head, "POST", "/network/measure", { peer });
}

export function relearnLink(head: Connection, peer: string): Promise<Link> {
  return request(head, "POST", "/network/relearn", { peer });
}
