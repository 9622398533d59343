import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ManualClock } from "../../../../test/support/manual-clock.ts";
import { processFiles, processTree } from "../../../../test/support/process-tree.ts";
import { writeTree } from "../../../../test/support/scratch.ts";
import { CheckRunner } from "../../check-runner.ts";
import { checkList } from "../../definitions.ts";
import { SensedNode } from "../../sensed-node.ts";

function start(check: object, root = "/") {
  const clock = new ManualClock();
  const node = new SensedNode({ root, clock, commands: { kind: "as-self" } });
  onTestFinished(() => node.machine.close());
  const [runner] = checkList.parse([{ id: "x", ...check }]).map((definition) => new CheckRunner(definition, node));
  const verdict = async () => {
    const result = await runner?.run();
    return `${result?.status}: ${result?.message}`;
  };
  return { clock, verdict };
}

const SPINNER = { pid: 20, name: "spin", title: "/opt/spin\0--fast", uid: 1001, ticks: 99_500, residentKib: 2048 };
const JOB = [
  { pid: 5, name: "slurmd" },
  { pid: 10, name: "slurmstepd", title: "slurmstepd: [7.0]" },
  { pid: 11, name: "solve", parent: 10, uid: 1000, ticks: 400_000 },
];
const SPINS = "critical: spin (pid 20, bob) uses 100% CPU (limit 99%)";
const TOO_SLOW = "unknown: matching took more than 1s; simplify the pattern";
const CALM = "ok: no process is over its limits";

test.each([
  [{ max_cpu: "99%" }, SPINS],
  [{ max_cpu: "200%" }, CALM],
  [{ max_cpu: "200%", in_jobs: true }, "critical: solve (pid 11, ann) uses 400% CPU (limit 200%)"],
  [{ max_resident: "1M" }, "critical: spin (pid 20, bob) uses 2 MiB of resident memory (limit 1 MiB)"],
  [{ max_virtual: "1K", user: "bob" }, "critical: spin (pid 20, bob) uses 1 MiB of virtual memory (limit 1 KiB)"],
  [{ max_cpu_time: "10m" }, "critical: spin (pid 20, bob) uses 16m35s of CPU time (limit 10m)"],
  [{ max_cpu: "99%", match: "/spin$" }, SPINS],
  [{ max_cpu: "99%", match: "fast" }, CALM],
  [{ max_cpu: "99%", match: "spin --fast", full_command: true }, SPINS],
  [{ max_cpu: "99%", except: "spin" }, CALM],
  [{ max_cpu: "99%", user: "ann" }, CALM],
  [{ max_cpu: "99%", except_user: "bob" }, CALM],
  [{ max_cpu: "99%", max_system_uid: 1001 }, CALM],
  [{ max_cpu: "99%", max_system_uid: 1000 }, SPINS],
])("runaway %j", async (keys, expected) => {
  expect(await start({ check: "runaway", ...keys }, processTree([...JOB, SPINNER])).verdict()).toBe(expected);
});

test.each(["match", "except"])("a %s that backtracks over a user's command is given up", async (key) => {
  const root = processTree([{ ...SPINNER, title: `${"a".repeat(60)}!` }]);
  expect(await start({ check: "runaway", max_cpu: "99%", [key]: "^(a+)+$" }, root).verdict()).toBe(TOO_SLOW);
});

test("a process that begins to spin after a long sleep is a runaway", async () => {
  const root = processTree([{ ...SPINNER, ticks: 0 }]);
  const { verdict } = start({ check: "runaway", max_cpu: "99%" }, root);
  expect(await verdict()).toBe(CALM);
  writeTree(root, { ...processFiles({ ...SPINNER, ticks: 3000 }), "proc/uptime": "1030.00 0\n" });
  expect(await verdict()).toBe(SPINS);
});

test.each([
  [{}, "critical: bob has 1 process and no job here, such as spin (pid 20)"],
  [{ allow_users: ["bob"] }, "ok: no stray processes"],
  [{ max_system_uid: 1001 }, "ok: no stray processes"],
  [{ by: "lineage", allow_users: "bob" }, "critical: ann has 1 process outside any job, such as work (pid 30)"],
])("stray %j", async (keys, expected) => {
  const root = processTree([...JOB, SPINNER, { pid: 30, uid: 1000 }]);
  expect(await start({ check: "stray", ...keys }, root).verdict()).toBe(expected);
});

test.each(["user", "lineage"])("by %s, what a job leaves behind is stray only after the clean-up", async (by) => {
  const root = processTree(JOB);
  const { clock, verdict } = start({ check: "stray", by }, root);
  await verdict();
  rmSync(join(root, "proc/10"), { recursive: true });
  expect(await verdict()).toMatch(/^ok/);
  await clock.advance(120_000);
  expect(await verdict()).toMatch(/^critical: ann has 1 process/);
});

test("not knowing the jobs is not a fault", async () => {
  expect(await start({ check: "stray" }, processTree([SPINNER])).verdict()).toMatch(/^unknown: .*neither slurmd/);
  const root = processTree([SPINNER, { pid: 5, name: "pbs_mom" }], { "var/spool/torque/mom_priv/jobs/4.s.JB": "" });
  expect(await start({ check: "stray" }, root).verdict()).toMatch(/^unknown: .*job 4.s has no process/);
});

test("a stopped server accepts connections, and fails the check", async () => {
  const script = `const server = require("net").createServer((s) => s.on("error", () => {}).on("data", () => s.write("PONG")))
    .listen(0, "127.0.0.1", () => console.log(server.address().port))`;
  const server = spawn(process.execPath, ["-e", script], { env: {} });
  onTestFinished(() => void server.kill("SIGKILL"));
  const port = Number(await once(server.stdout, "data"));
  const ask = (keys: object) => start({ check: "service", name: "pbs_mom", port, ...keys }).verdict();
  expect(await ask({})).toBe(`ok: pbs_mom on port ${port} answers`);
  expect(await ask({ send: "PING", expect: "^PONG" })).toMatch(/^ok/);
  expect(await ask({ send: "PING", expect: "OK", timeout: "1s" })).toMatch(/^critical/);
  expect(await ask({ send: "PING", expect: "(.*){1,2}(.?){999}!" })).toBe(TOO_SLOW);
  server.kill("SIGSTOP");
  expect(await ask({ timeout: "200ms" })).toMatch(/^critical: .* does not answer: nothing within 200ms/);
  server.kill("SIGKILL");
  await once(server, "exit");
  expect(await ask({})).toMatch(/^critical: .* nothing listens there/);
});

test("a service can be asked by a command", async () => {
  expect(await start({ check: "service", name: "db", run: ["true"] }).verdict()).toBe("ok: db answers");
  expect(await start({ check: "service", name: "db", run: ["false"] }).verdict()).toMatch(/^critical: db does not/);
});

test.each([
  [{ check: "runaway", match: "x" }, "give a limit"],
  [{ check: "runaway", max_cpu: "9%", match: "(" }, "Invalid regular expression"],
  [{ check: "service", name: "sshd" }, "say how to ask it"],
])("%j is refused", (check, cause) => {
  expect(() => start(check)).toThrow(cause);
});
