// Joins what the batch system says of attempts with what their folders hold.

import { closeSync, constants, fstatSync, lstatSync, openSync, readdirSync, readSync } from "node:fs";
import { join } from "node:path";
import { codeOf, messageOf } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";
import type { AttemptReport } from "../../../contracts/attempt.ts";
import type { AttemptFolder } from "../../../runner/attempt-folder.ts";
import type { AttemptRef } from "../job-site.ts";
import { asGuest, hostsOf } from "./guests.ts";
import { BATCH_ID, noteIn } from "./notes.ts";
import type { Post } from "./post.ts";
import { type BatchSighting, isAlive } from "./scheduler.ts";
import { isDamage, type Workdir } from "./workdir.ts";

const TAIL_BYTES = 1000;
const MAX_DETAIL_LENGTH = 2000;

/** The folder may know an id that never reached the broker, and with it the cluster that has the job. */
export function withRecordedIds(workdir: Workdir, attempts: readonly AttemptRef[]): AttemptRef[] {
  return attempts.map(({ id, batchId }) => ({ id, batchId: batchId ?? noteIn(workdir, id, BATCH_ID) ?? null }));
}

export async function poll({ workdir, scheduler }: Post, asked: readonly AttemptRef[]): Promise<AttemptReport[]> {
  const attempts = withRecordedIds(workdir, asked);
  const hosts = hostsOf(workdir, attempts);
  const sightings = await scheduler.look(attempts.map((attempt) => hosts.get(attempt.id) ?? attempt));
  const failures: unknown[] = [];
  const reports = attempts.flatMap((attempt) => {
    try {
      const host = hosts.get(attempt.id);
      const seen = sightings.get(host?.id ?? attempt.id);
      const report = reportOrDamage(workdir, attempt, seen);
      return host === undefined ? report : asGuest(report, seen);
    } catch (error) {
      failures.push(error);
      return [];
    }
  });
  if (reports.length === 0 && failures.length > 0) throw failures[0];
  return reports;
}

/** A job can spoil its own folder. It has then run, and its end is the batch system's to tell. */
function reportOrDamage(workdir: Workdir, attempt: AttemptRef, seen: BatchSighting | undefined): AttemptReport {
  let damage = workdir.damageOf(attempt.id);
  try {
    if (damage === undefined) return reportOn(workdir, attempt, seen);
  } catch (error) {
    if (!isDamage(error)) throw error;
    damage = messageOf(error);
  }
  return {
    id: attempt.id,
    batchId: seen?.batchId ?? attempt.batchId,
    batch: seen?.batch ?? "absent",
    detail: oneLine(`its folder is damaged: ${damage}`, MAX_DETAIL_LENGTH),
    claim: "runner",
    record: null,
    ...(workdir.isReplaced(attempt.id) && { folderGone: true }),
  };
}

function reportOn(workdir: Workdir, { id, batchId }: AttemptRef, seen: BatchSighting | undefined): AttemptReport {
  const folder = workdir.folder(id);
  const isOver = seen === undefined || !isAlive(seen);
  // To list the folder also makes NFS forget that a file was not there a moment ago.
  const files = isOver ? listed(folder.path) : [];
  const claim = workdir.claimant(id);
  const { record, damage } = claim === "runner" ? recordIn(folder) : { record: null };
  const hasLog = files.includes("batch.log");
  const isMute = !hasLog && claim === "none" && (seen?.batch === "failed" || seen?.batch === "completed");
  const hint = isMute ? `it left no batch.log; is ${workdir.path} shared with the compute nodes?` : undefined;
  const remarks = [seen?.detail, damage, hasLog ? lastLines(folder.batchLog) : hint];
  const detail = oneLine(remarks.filter(Boolean).join("; "), MAX_DETAIL_LENGTH);
  const report = {
    id,
    batchId: seen?.batchId ?? batchId,
    batch: seen?.batch ?? "absent",
    detail,
    claim,
    record,
  } as const;
  const wasSubmitted = report.batchId !== null;
  return isOver && wasSubmitted && claim === "none" && files.length === 0 ? { ...report, folderGone: true } : report;
}

function listed(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return [];
    throw error;
  }
}

/** A job can damage its own record, which must not hide the others. A file system that fails leaves all unknown. */
export function recordIn(folder: AttemptFolder): { record: AttemptReport["record"]; damage?: string } {
  try {
    // To open a pipe would never return.
    const status = lstatSync(join(folder.path, "record.json"), { throwIfNoEntry: false });
    if (status?.isFile() === false) return { record: null, damage: "record.json is not a file" };
    return { record: folder.readRecord() ?? null };
  } catch (error) {
    const code = codeOf(error) ?? (error instanceof Error ? codeOf(error.cause) : undefined);
    if (code !== undefined && !isDamage(error)) throw error;
    return { record: null, damage: messageOf(error) };
  }
}

function lastLines(path: string): string {
  let file: number | undefined;
  try {
    file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const start = Math.max(0, fstatSync(file).size - TAIL_BYTES);
    const tail = Buffer.alloc(TAIL_BYTES);
    const text = tail.toString("utf8", 0, readSync(file, tail, 0, TAIL_BYTES, start));
    return text.trim().split("\n").slice(-3).join("; ");
  } catch {
    return "";
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
