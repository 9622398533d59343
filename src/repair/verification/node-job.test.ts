import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDir } from "../../../test/support/scratch.ts";
import { eventually } from "../../../test/support/wait.ts";
import { MAX_JOB_OUTPUT_BYTES } from "../../contracts/verification-requests.ts";
import { runNodeJob } from "./node-job.ts";

function run(script: string, timeoutMs = 60_000, signal = new AbortController().signal) {
  return runNodeJob({ program: "/bin/sh", words: ["-c", script], timeoutMs }, signal);
}

test("it tells how the job ended, and bounds its output", async () => {
  expect(await run("sleep 600 & echo bad >&2; exit 3")).toMatchObject({ kind: "exited", status: 3, stderr: "bad\n" });
  expect(await run("kill -TERM $$")).toMatchObject({ kind: "signalled", signal: "SIGTERM" });
  expect(await run("sleep 600", 20)).toMatchObject({ kind: "timed-out", afterMs: 20 });
  const { stdout, truncated } = await run("seq 100000");
  expect([stdout.length, truncated]).toEqual([MAX_JOB_OUTPUT_BYTES, true]);
});

test("ending a job ends what it has started", async () => {
  const file = join(scratchDir(), "pid");
  const stop = new AbortController();
  const job = run(`sleep 600 & echo $! >${file}.new; mv ${file}.new ${file}; wait`, 60_000, stop.signal);
  const commandLine = `/proc/${await eventually(() => Number(readFileSync(file, "utf8")))}/cmdline`;
  stop.abort();
  await expect(job).rejects.toThrow(/abort/);
  await eventually(() => expect(existsSync(commandLine) ? readFileSync(commandLine, "utf8") : "").toBe(""));
});
