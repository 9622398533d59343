// Attempts that run in another's second slot. They have no batch job, so their host's speaks for them.

import { type AttemptReport, attemptId } from "../../../contracts/attempt.ts";
import { GUEST_CANCELLED } from "../../../contracts/share.ts";
import type { AttemptRef } from "../job-site.ts";
import { BATCH_ID, noteIn, writeNote } from "./notes.ts";
import { Busy } from "./refusals.ts";
import { type BatchSighting, isAlive, type Launch } from "./scheduler.ts";
import type { Workdir } from "./workdir.ts";

const GUEST_OF = "guest-of";
const HOST_IS_OVER = "that was the batch job whose slot it shared";

/** Makes the folder ready for the host's runner, which the broker then asks to take it. Gives the host's batch id. */
export function lodgeGuest(workdir: Workdir, { order, folder }: Launch, host: string): string {
  const batchId = noteIn(workdir, host, BATCH_ID);
  if (batchId === undefined) throw new Busy("the batch job whose slot it was to share is gone");
  workdir.folder(order.id).writeOrder({ ...order, guestOf: host });
  writeNote(folder, GUEST_OF, host);
  return batchId;
}

export function hostOf(workdir: Workdir, id: string): string | undefined {
  const host = noteIn(workdir, id, GUEST_OF);
  return attemptId.safeParse(host).data;
}

/** By the guest's id. */
export function hostsOf(workdir: Workdir, attempts: readonly AttemptRef[]): Map<string, AttemptRef> {
  const hosts = new Map<string, AttemptRef>();
  for (const { id, batchId } of attempts) {
    const host = hostOf(workdir, id);
    if (host !== undefined) hosts.set(id, { id: host, batchId });
  }
  return hosts;
}

/** `report` was made from the sighting of its host. */
export function asGuest(report: AttemptReport, host: BatchSighting | undefined): AttemptReport {
  const { claim, record } = report;
  const seen = (batch: AttemptReport["batch"], detail = ""): AttemptReport => ({
    ...report,
    batch,
    detail,
    asGuest: true,
  });
  if (host === undefined || !isAlive(host)) return seen(report.batch, HOST_IS_OVER);
  if (record?.end) return seen(record.end.kind === "exited" && record.end.exitCode === 0 ? "completed" : "failed");
  if (claim === "revoked") return seen("cancelled");
  return claim === "runner" ? seen("running", report.detail) : seen("pending");
}

export function cancelGuest(workdir: Workdir, id: string): void {
  if (hostOf(workdir, id) !== undefined) writeNote(workdir.folder(id).path, GUEST_CANCELLED, "");
}
