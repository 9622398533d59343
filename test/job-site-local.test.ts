// The local machine as a site, through the built porter and runner.

import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { expect, test } from "vitest";
import type { SiteEntry } from "../src/contracts/site-list.ts";
import { SiteRefused, SiteUnreachable } from "../src/jobs/sites/job-site.ts";
import { createJobSites } from "../src/jobs/sites/job-sites.ts";
import { listProcesses } from "../src/runner/process-table.ts";
import { droverJson } from "./support/drover.ts";
import {
  BROKER_OWNER,
  reportOn,
  shellOrder,
  submitOne,
  submitShell,
  untilOver,
  untilStarted,
} from "./support/job-site.ts";
import { scratchDir } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

function localSite(entry: Partial<SiteEntry> = {}, home = scratchDir()) {
  const sites = [{ name: "desk", batch: "local", cpus: 2, ...entry } as const];
  const site = createJobSites({ home, config: () => ({ name: "here", sites }) }).open("desk", BROKER_OWNER);
  return { site, home, workdir: entry.workdir ?? join(home, "jobs") };
}

/** It also ends when the test's folder goes. */
const waitFor = (file: string) => `while [ -d . ] && [ -f ../order.json ] && [ ! -f '${file}' ]; do sleep 0.05; done`;

test("a job gets its files, and gives back its logs, outputs and exit code", async () => {
  const { site, workdir } = localSite({}, join(scratchDir(), "it's $a home; `x`"));
  const data = randomBytes(3_000_000);
  const files = {
    "in/dätä 1": data,
    empty: "",
    "run.sh": "#!/bin/sh\ncp in/* copy; echo hello; echo oops >&2; exit 3",
  };
  const id = await submitShell(site, "./run.sh", { files, outputs: ["copy", "empty"] });

  expect(await untilOver(site, id)).toMatchObject({
    claim: "runner",
    record: { end: { kind: "exited", exitCode: 3 } },
  });
  expect((await buffer(await site.readOutput(id, "copy"))).equals(data)).toBe(true);
  expect(await text(await site.readOutput(id, "empty"))).toBe("");
  expect(await text(await site.readLog(id, "stdout", 2))).toBe("llo\n");
  expect(await text(await site.readLog(id, "stderr", 99))).toBe("");

  await site.clean([id]);
  expect(readdirSync(workdir).filter((name) => !name.startsWith("."))).toEqual([]);
  expect(await site.revoke([id])).toEqual(["runner"]);
});

test("jobs wait their turn within the CPUs, and start with no broker", async () => {
  const { site, home } = localSite();
  const [gate, trace] = [join(home, "gate"), join(home, "trace")];
  const ids = [
    await submitShell(site, `${waitFor(gate)}; echo first >>${trace}`),
    await submitShell(site, `echo whole >>${trace}`, { resources: { wholeNodes: true } }),
    await submitShell(site, `echo cancelled >>${trace}`),
    await submitShell(site, `echo last >>${trace}`),
  ];
  await site.cancel([{ id: ids[2], batchId: null }]);
  const reports = await site.poll(ids.map((id) => ({ id, batchId: null })));
  expect(reports.map(({ batch }) => batch)).toEqual(["running", "pending", "cancelled", "pending"]);

  writeFileSync(join(home, "drover.yaml"), "batch: local\nsites: [{ name: desk, batch: local, cpus: 2 }]");
  const [, desk] = await droverJson(["site", "list"], { env: { DROVER_HOME: home } });
  expect(desk).toMatchObject({ source: "direct", slots: 2, freeSlots: 1, runningJobs: 1, waitingJobs: 2 });
  expect(desk.queues[0].id).toBe("desk:22/drover-local-local");

  writeFileSync(gate, "");
  await eventually(() => expect(readFileSync(trace, "utf8")).toBe("first\nwhole\nlast\n"));
  await untilOver(site, ids[3]);
});

test("an attempt runs once, however often it is submitted, and never once it is revoked", async () => {
  const { site, home } = localSite();
  const trace = join(home, "trace");
  const order = shellOrder(`echo ran >>${trace}`, { files: { a: "a" } });
  await Promise.allSettled([submitOne(site, ...order), submitOne(site, ...order)]);
  await untilOver(site, order[0].id);
  expect(await submitOne(site, ...order)).toBe(order[0].id);
  await site.clean([order[0].id]);
  await expect(submitOne(site, ...order)).rejects.toThrow("has been started before");

  const late = shellOrder(`echo late >>${trace}`);
  expect(await site.revoke([late[0].id])).toEqual(["revoked"]);
  await site.clean([late[0].id]);
  await expect(submitOne(site, ...late)).rejects.toThrow("has been revoked");
  expect(await reportOn(site, late[0].id)).toMatchObject({ batch: "absent", claim: "revoked" });
  expect(readFileSync(trace, "utf8")).toBe("ran\n");
});

test("a running job is cancelled, and one whose runner was killed has lost its node and its processes", async () => {
  const { site, home, workdir } = localSite();
  const cancelled = await submitShell(site, waitFor(join(home, "never")));
  const killed = await submitShell(site, `echo $$ >payload; ${waitFor(join(home, "never"))}`);
  await untilStarted(site, cancelled);
  const payload = await eventually(() =>
    Number(/^\d+/.exec(readFileSync(join(workdir, killed, "work/payload"), "utf8"))?.[0] ?? expect.fail()),
  );
  await site.cancel([{ id: cancelled, batchId: null }]);
  process.kill(Number(readFileSync(join(workdir, killed, "pid"), "utf8")), "SIGKILL");

  expect(await untilOver(site, cancelled)).toMatchObject({ batch: "cancelled", record: { end: { kind: "failed" } } });
  expect(await untilOver(site, killed)).toMatchObject({ batch: "node-failed", record: { end: null } });
  await eventually(() => expect(listProcesses().map(({ pid }) => pid)).not.toContain(payload));
});

test("bad inputs are refused, and leave no sandbox", async () => {
  const { site, workdir } = localSite();
  const [order] = shellOrder("true", { files: { a: "right" } });
  const sending = (content: string) => submitOne(site, order, () => Readable.from([Buffer.from(content)]));
  await expect(sending("wrong")).rejects.toMatchObject({ fault: "job", message: "the input a has a wrong checksum" });
  await expect(sending("too long")).rejects.toThrow("a does not have its 5 bytes");
  await expect(submitShell(site, "true", { files: { "../out": "x" } })).rejects.toThrow("expected a relative path");
  await expect(submitShell(site, "true", { files: { a: "x", "a/b": "y" } })).rejects.toThrow("lies within one");
  await expect(submitShell(site, "true", { resources: { cpus: 3 } })).rejects.toThrow("this machine gives 2");
  await expect(site.clean(["../jobs"])).rejects.toThrow(SiteRefused);
  expect(existsSync(join(workdir, order.id, "work"))).toBe(false);
});

test("links lead nothing out of a job's folder, and a damaged record hides no other", async () => {
  const { site, home, workdir } = localSite();
  const id = await submitShell(site, "mkdir d; echo x >d/out", { outputs: ["d/out"] });
  await untilOver(site, id);
  const outside = scratchDir({ out: "private" });
  for (const [name, target] of Object.entries({ "work/d": outside, stdout: join(outside, "out") })) {
    rmSync(join(workdir, id, name), { recursive: true, force: true });
    symlinkSync(target, join(workdir, id, name));
  }
  await expect(site.readOutput(id, "d/out")).rejects.toThrow("leads out of the job's folder");
  await expect(site.readLog(id, "stdout", 0)).rejects.toThrow("leads out of the job's folder");
  await expect(site.readOutput(id, "other")).rejects.toThrow("not among the job's outputs");

  writeFileSync(join(workdir, id, "record.json"), "{");
  expect(await reportOn(site, id)).toMatchObject({ record: null, detail: expect.stringContaining("record.json") });
  await site.clean([id]);
  expect(readdirSync(outside)).toEqual(["out"]);

  mkdirSync(join(home, "elsewhere"));
  symlinkSync(join(home, "elsewhere"), join(workdir, "linked-1"));
  await expect(submitShell(site, "true", { id: "linked-1" })).rejects.toThrow("is not a folder of");
});

test("a folder that is gone is reported, and one that is damaged keeps no other from being cleaned", async () => {
  const { site, workdir } = localSite();
  const [purged, damaged, sound] = ["purged-1", "damaged-1", "intact-1"];
  await site.revoke([sound]);
  const reports = await site.poll([
    { id: purged, batchId: "1" },
    { id: purged, batchId: null },
    { id: sound, batchId: "2" },
  ]);
  expect(reports.map(({ folderGone }) => folderGone)).toEqual([true, undefined, undefined]);

  writeFileSync(join(workdir, damaged), "");
  expect(await site.clean([damaged, sound])).toEqual([]);
  expect([damaged, sound].filter((id) => existsSync(join(workdir, id)))).toEqual([]);
});

test("folders that their jobs have spoilt are reported, cancelled and cleaned beside a sound one", async () => {
  const { site, workdir } = localSite();
  const damages = {
    "replaced-1": "rm -r $1; touch $1",
    "claimdir-1": "rm $1/claim; mkdir $1/claim $1/batch-id",
    "claimpipe-1": "rm $1/claim; mkfifo $1/claim $1/batch-id $1/pid",
    "recordpipe-1": "echo runner >$1/claim; mkfifo $1/record.json",
    "closed-1": "chmod 0 $1",
    "intact-1": "true",
  };
  const ids = Object.keys(damages);
  const attempts = ids.map((id) => ({ id, batchId: null }));
  await site.revoke(ids);
  for (const [id, script] of Object.entries(damages)) execFileSync("sh", ["-c", script, "sh", join(workdir, id)]);
  const spoilt = {
    claim: "runner",
    record: null,
    detail: expect.stringMatching(/is no longer a folder|is not a file/),
  };
  expect(await site.poll(attempts)).toMatchObject([...Array(4).fill(spoilt), ...Array(2).fill({ claim: "revoked" })]);
  await site.cancel(attempts);
  expect(await site.clean(ids)).toEqual([]);
  expect(readdirSync(workdir).filter((name) => !name.startsWith("."))).toEqual([]);
});

test("behind a prefix that greets and joins its words, the runner is sent, and again after a purge", async () => {
  const workdir = scratchDir();
  const scratch = scratchDir();
  const exec = ["/bin/sh", "-c", 'printf "Welcome\\n{} \\377"; echo motd >&2; eval "$*"; echo Goodbye', "login"];
  const { site } = localSite({ exec, workdir, scratch });
  const id = await submitShell(site, "pwd -P", { files: { a: "a" } });
  await untilOver(site, id);
  await eventually(() => rmSync(join(workdir, `.drover-${process.getuid?.()}`), { recursive: true }));
  expect(await text(await site.readLog(id, "stdout", 0))).toContain(scratch);
});

test.each([
  ["joins", ["/bin/sh", "-c", 'eval "$*"', "login"]],
  ["keeps", ["env"]],
])("behind a prefix that %s its words, the workdir may have any name", async (_, exec) => {
  const workdir = join(scratchDir(), "it's $a b; `x`");
  const { site } = localSite({ exec, workdir });
  const id = await submitShell(site, "pwd -P");
  await untilOver(site, id);
  expect(await text(await site.readLog(id, "stdout", 0))).toContain(workdir);
});

test("a prefix that fails makes the site unreachable, and says why", async () => {
  const failing = (entry: Partial<SiteEntry>) => localSite(entry).site.revoke(["attempt-1"]);
  const refused = failing({ exec: ["/bin/sh", "-c", "echo no route to the site >&2; exit 255"] });
  await expect(refused).rejects.toThrow(SiteUnreachable);
  await expect(refused).rejects.toThrow("exited with status 255: no route to the site");
  await expect(failing({ exec: ["no-such-prefix"] })).rejects.toThrow("no-such-prefix is not installed");
  await expect(failing({ exec: ["env"], node: "/no/node" })).rejects.toThrow("give the site's Node.js as node:");
});
