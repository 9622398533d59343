// Calls for silences and for tests of receivers.

import type { ReceiverTest, SilenceRecord, SilenceRequest } from "../contracts/notify.ts";
import type { Connection } from "./connection.ts";
import { request } from "./http.ts";

export function listSilences(head: Connection): Promise<SilenceRecord[]> {
  return request(head, "GET", "/silences");
}

export function addSilence(head: Connection, wanted: SilenceRequest): Promise<SilenceRecord> {
  return request(head, "POST", "/silences", wanted);
}

export function removeSilence(head: Connection, id: string): Promise<SilenceRecord> {
  return request(head, "DELETE", `/silences/${encodeURIComponent(id)}`);
}

/** Without a name, every receiver. */
export function testReceivers(head: Connection, receiver?: string): Promise<ReceiverTest[]> {
  return request(head, "POST", "/notify/test", { receiver });
}
