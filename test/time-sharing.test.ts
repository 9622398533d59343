// A batch job's second slot on this machine, with the built runner. bench/sharing.ts measures the shares.

import { mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, type TestContext, test } from "vitest";
import { GUEST_CANCELLED } from "../src/contracts/share.ts";
import { environmentOf, listProcesses } from "../src/runner/process-table.ts";
import { removeTree } from "../src/runner/remove-tree.ts";
import { stateOf } from "../src/runner/share/proc.ts";
import { sh, type Wish } from "./support/attempts.ts";
import { describeWith, needs } from "./support/peers.ts";
import { type Attempt, type Host, SharingSite } from "./support/shared-slot.ts";
import { eventually } from "./support/wait.ts";

const MEBIBYTE = 1 << 20;
const workdir = realpathSync(mkdtempSync(join(tmpdir(), "drover-test-")));
const site = new SharingSite({ name: "desk", batch: "local", cpus: 64, workdir });
afterAll(() => {
  site.close();
  removeTree(workdir);
});

/** Says its pid, and waits for a line on the pipe `gate`. */
const WAITS = sh("mkfifo gate; echo $$; read line <gate; echo $line");
const SPINS = sh("echo $$; while :; do :; done");

const failed = (reason: string) => ({ kind: "failed", reason: expect.stringContaining(reason) });
const pidOf = async (attempt: Attempt) => Number((await attempt.untilSaid(/^\d+\n/))[0]);
const untilState = (pid: number, state: string | undefined) =>
  eventually(() => expect(stateOf(pid)?.state).toBe(state));
const processesOf = ({ attempt }: Host) =>
  listProcesses().filter(({ pid }) => {
    const { DROVER_ATTEMPT_DIR, DROVER_SHARED_BY } = environmentOf(pid);
    return DROVER_ATTEMPT_DIR === attempt.path || DROVER_SHARED_BY === attempt.path;
  });

function helperOf(host: Host, word: string): number {
  const words = (pid: number) => readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
  return processesOf(host).find(({ pid }) => words(pid).includes(word))?.pid ?? expect.fail(`no ${word}`);
}

async function startHost({ onTestFinished }: TestContext, wish: Wish = {}) {
  const host = await site.startHost({ ...WAITS, performanceLoss: 100, ...wish });
  onTestFinished(async () => {
    await site.site.cancel([{ id: host.attempt.id, batchId: null }]);
    await eventually(() => expect(processesOf(host)).toEqual([]));
  });
  return { host, pid: await pidOf(host.attempt) };
}

async function admit(host: Host, wish: Wish): Promise<Attempt> {
  const guest = site.prepareGuest(wish);
  expect(await host.take(guest)).toMatchObject({ kind: "taken" });
  return guest;
}

/** A batch job that stands still for a busy guest. */
async function heldHost(context: TestContext, wish: Wish = SPINS) {
  const { host, pid } = await startHost(context);
  const guest = await admit(host, wish);
  const guestPid = await pidOf(guest);
  await untilState(pid, "T");
  return { host, pid, guest, guestPid };
}

async function expectToFinish({ attempt }: Host): Promise<void> {
  await writeFile(join(attempt.work, "gate"), "done\n");
  expect(await attempt.untilEnded()).toEqual({ kind: "exited", exitCode: 0 });
  expect(attempt.said()).toMatch(/^\d+\ndone\n$/);
  expect(attempt.readRecord()?.warnings).toEqual([]);
}

describeWith([needs.program("script"), needs.program("bash")], "a second slot", () => {
  test.concurrent("takes one guest at a time, once, and only one that fits", async (context) => {
    const resources = { cpus: 2, memoryBytes: 1024 * MEBIBYTE, wallSeconds: 600 };
    const { host } = await startHost(context, { performanceLoss: 40, resources });
    const offer = await host.offer();
    expect(offer).toMatchObject({ hosts: [{ name: "localhost", cpus: 2 }], performanceLoss: 40 });
    expect(offer.secondsLeft).toBeLessThan(580);
    const refusal = async (wish: Wish) => await host.take(site.prepareGuest(wish));
    const refused = (reason: RegExp) => ({ kind: "refused", reason: expect.stringMatching(reason) });
    expect(await refusal({ resources: { cpus: 3 } })).toMatchObject(refused(/has 2 CPUs/));
    expect(await refusal({ resources: { memoryBytes: 900 * MEBIBYTE } })).toMatchObject(refused(/memory to spare/));
    expect(await refusal({ resources: { wallSeconds: 600 } })).toMatchObject(refused(/left, and the job asks/));
    expect(await host.take({ id: "absent-1" })).toMatchObject(refused(/does not see the folder/));
    const revoked = site.prepareGuest({});
    revoked.revoke();
    expect(await host.take(revoked)).toMatchObject(refused(/withdrawn/));

    const script = "mkfifo gate; echo $$ $DROVER_JOB_ID $(cat /proc/self/oom_score_adj); read x <gate; : >out; exit 3";
    const guest = site.prepareGuest({ ...sh(script), performanceLoss: 25, outputs: ["out"] });
    expect(await host.take(guest)).toEqual({ kind: "taken", id: guest.id, performanceLoss: 25 });
    expect(await refusal({})).toMatchObject(refused(/it has the guest/));
    await guest.untilSaid(/^\d+ shared\d+ 1000\n/);
    await host.connect();
    expect(await host.take(guest)).toMatchObject({ kind: "taken" });
    expect(host.slot()?.guest).toBe(guest.id);
    await writeFile(join(guest.work, "gate"), "\n");
    await host.untilGone(guest);
    expect(guest.readRecord()).toMatchObject({ end: { kind: "exited", exitCode: 3 }, outputs: [{ path: "out" }] });
    expect(await host.take(guest)).toMatchObject({ kind: "taken" });
    expect(host.slot()?.guest).toBeNull();

    const careless = await admit(host, sh("kill 0; sleep 60"));
    expect(await careless.untilEnded()).toEqual(failed("SIGTERM"));
    await expectToFinish(host);
  });

  test.concurrent("gives the batch job back its speed when the guest only waits", async (context) => {
    const rests = sh("echo $$; until [ -e rest ]; do :; done; exec sleep 600");
    const { host, pid, guest } = await heldHost(context, rests);
    writeFileSync(join(guest.work, "rest"), "");
    await untilState(pid, "S");
    writeFileSync(join(guest.path, GUEST_CANCELLED), "");
    expect(await guest.untilEnded()).toEqual(failed("cancelled"));
    await expectToFinish(host);
  });

  test.concurrent.for([
    [["guest"], "its runner was killed by SIGKILL"],
    [["throttle"], "the throttle on localhost has ended"],
    [["drover-throttle-guard"], "the throttle on localhost has ended"],
    [["drover-throttle-guard", "throttle", "guest"], ""],
  ] as const)("lets the batch job finish after SIGKILL to %j", async ([victims, reason], context) => {
    const { host, guest, guestPid } = await heldHost(context);
    const pids = victims.map((word) => helperOf(host, word));
    for (const signal of ["SIGSTOP", "SIGKILL"]) for (const pid of pids) process.kill(pid, signal);
    await host.untilGone(guest);
    expect(guest.readRecord()?.end).toEqual(failed(reason));
    await untilState(guestPid, undefined);
    await expectToFinish(host);
  });

  test.concurrent("needs no runner to continue what a killed throttle has stopped", async (context) => {
    const { host, pid } = await heldHost(context);
    const runner = host.attempt.localGroup() ?? expect.fail();
    process.kill(runner, "SIGSTOP");
    process.kill(helperOf(host, "throttle"), "SIGKILL");
    await untilState(pid, "S").finally(() => process.kill(runner, "SIGCONT"));
  });

  test.concurrent("ends the guest when the host's runner is killed", async (context) => {
    const { host, guest } = await heldHost(context);
    process.kill(host.attempt.localGroup() ?? expect.fail(), "SIGKILL");
    expect(await guest.untilEnded()).toEqual(failed("has died"));
  });

  test.concurrent("ends a stubborn guest when the batch job ends first", async (context) => {
    const { host } = await startHost(context);
    const guest = await admit(host, sh('trap "" TERM; echo $$; exec sleep 600'));
    await pidOf(guest);
    await eventually(() => helperOf(host, "throttle"));
    await expectToFinish(host);
    expect(await guest.untilEnded()).toEqual(failed("whose allocation it shared, has ended"));
  });

  test.concurrent("ends a guest that takes the allocation's memory", async (context) => {
    const { host } = await startHost(context, { resources: { memoryBytes: 400 * MEBIBYTE } });
    const grows = "const kept = []; setInterval(() => kept.length < 60 && kept.push(Buffer.alloc(8 << 20, 1)), 20)";
    const guest = await admit(host, { executable: process.execPath, arguments: ["-e", grows] });
    expect(await guest.untilEnded()).toEqual(failed("of the allocation's 400 MiB were in use"));
    await expectToFinish(host);
  });

  test.concurrent("is not taken for Ctrl-Z by a shell, and leaves stopped what its user has stopped", async (context) => {
    const lines = [
      "sleep 600 & kill -STOP $!; echo $!",
      `export COUNT='trap "n=\\$((n + 1))" CONT; n=0; while [ $n -lt 10 ]; do sleep 0.02; done'`,
      `export JOB='sh -c "$COUNT"; echo status $?'`,
      "script -qec 'until [ -e over ]; do sleep 0.05; done' /dev/null >/dev/null &",
      'bash -mc "$JOB"; : >over; wait $!; echo script $?',
      "exec sleep 600",
    ];
    const { host, pid: stopped } = await startHost(context, { ...sh(lines.join("\n")), performanceLoss: 50 });
    const guest = await admit(host, SPINS);
    expect((await host.attempt.untilSaid(/status.*script \d+/s))[0]).toBe("status 0\nscript 0");
    host.end(guest);
    await host.untilGone(guest);
    expect(stateOf(stopped)?.state).toBe("T");
  });
});
