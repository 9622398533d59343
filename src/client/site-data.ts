// Calls for the caller's data at the broker's sites. Each may be made again.

import type { DataListing, RemovalRequest, Removals, StageProgress, StageRequest } from "../contracts/site-data.ts";
import type { Connection } from "./connection.ts";
import { request, withQuery } from "./http.ts";

export function listData(broker: Connection, site?: string): Promise<DataListing> {
  return request(broker, "GET", withQuery("/broker/data", { site }));
}

export async function stageData(
  broker: Connection,
  staging: StageRequest,
  onProgress: (bytes: number, totalBytes: number) => void,
): Promise<void> {
  for (;;) {
    const { done, sentBytes, totalBytes } = await request<StageProgress>(broker, "POST", "/broker/data/stage", staging);
    if (done) return;
    onProgress(sentBytes, totalBytes);
  }
}

export function removeData(broker: Connection, removal: RemovalRequest): Promise<Removals> {
  return request(broker, "POST", "/broker/data/remove", removal);
}
