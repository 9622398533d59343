// Ends that the runner's record alone would misread.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BrokerStand } from "../../../test/support/broker-stand.ts";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { scratchDir } from "../../../test/support/scratch.ts";
import type { AttemptReport, RunRecord } from "../../contracts/attempt.ts";
import { batchNotice, limitWallTime } from "../../runner/interruptions.ts";

const exited = (exitCode: number) => ({ kind: "exited", exitCode }) as const;

/** The runner records its end, and the batch system gives its own 3 s later. */
async function jobEnding(end: RunRecord["end"], batch: AttemptReport["batch"]) {
  const stand = await BrokerStand.up();
  const id = await stand.submit({ seconds: 1000, retries: { deep: 3, shallow: 3 } });
  await stand.pass(2000);
  stand.alpha.folders.get(`${id}-1`).record.end = end;
  await stand.pass(3000);
  stand.alpha.batchJobs[0].state = batch;
  await stand.pass(30_000);
  return await stand.show(id);
}

function noticeOf(line: string) {
  const log = join(scratchDir(), "batch.log");
  writeFileSync(log, `${line}\n`);
  return batchNotice(log);
}

test.each([
  [exited(137), "out-of-memory", "it ran out of memory: the payload exited with 137", "Memory"],
  [null, "out-of-memory", "it ran out of memory", "Memory"],
  [null, "timed-out", "it reached its time limit", "WallTime"],
  [{ kind: "failed", reason: "stopped" }, "timed-out", "it reached its time limit: stopped", "WallTime"],
] as const)("%j with %s is said, and not retried", async (end, batch, reason, attribute) => {
  expect(await jobEnding(end, batch)).toMatchObject({
    state: "aborted",
    reason: `failed at alpha after the payload started: ${reason} (not retried: give it a larger ${attribute})`,
    attempts: [{ outcome: "deep" }],
  });
});

test.each([
  ["*** JOB 7 ON n1 CANCELLED AT 2026-01-02T03:04:05 DUE TO TIME LIMIT ***", 1],
  ["=>> PBS: job killed: walltime 61 exceeded limit 60", 1],
  ["=>> PBS: job killed: mem 2048kb exceeded limit 1024kb", 1],
  ["*** JOB 7 ON n1 CANCELLED AT 2026-01-02T03:04:05 DUE TO PREEMPTION ***", 2],
])("after %s, a job that the batch system has forgotten has had %i attempts", async (line, count) => {
  const { attempts } = await jobEnding({ kind: "failed", reason: noticeOf(line) }, "absent");
  expect(attempts).toHaveLength(count);
});

test("the wall time that the runner keeps is not retried", async () => {
  const reason = await new Promise<string>((resolve) => limitWallTime(new ManualClock(), 0, resolve));
  expect((await jobEnding({ kind: "failed", reason }, "failed")).reason).toContain("a larger WallTime");
});

test("a launcher that exits because a node has died is retried", async () => {
  const { attempts } = await jobEnding(exited(1), "node-failed");
  expect(attempts).toMatchObject([{ outcome: "deep", reason: "a node failed: the payload exited with 1" }, {}]);
});

test.each([
  [0, "node-failed"],
  [3, "failed"],
  [3, "running"],
] as const)("exit code %i with %s is the payload's own", async (exitCode, batch) => {
  expect(await jobEnding(exited(exitCode), batch)).toMatchObject({ state: "done", exitCode });
});

test.each([0, 2000])("a job whose site has lost sight of it after %i ms is not run again", async (ms) => {
  const stand = await BrokerStand.up();
  const id = await stand.submit({ seconds: 1000, retries: { deep: 3, shallow: 3 } });
  await stand.pass(ms);
  const unseen = { batchId: null, batch: "absent", detail: "", claim: "none", record: null, folderGone: true };
  stand.alpha.poll = async (attempts) => attempts.map(({ id }) => ({ ...unseen, id }));
  await stand.pass(120_000);
  expect(await stand.show(id)).toMatchObject({ state: "aborted", reason: expect.stringContaining("folder is gone") });
  expect([stand.alpha.runs.length, stand.beta.runs.length]).toEqual([1, 0]);
});
