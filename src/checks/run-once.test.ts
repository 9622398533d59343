import { spawn } from "node:child_process";
import { chmodSync, copyFileSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { describeWith, needs, SAMPLES } from "../../test/support/peers.ts";
import { scratchDir } from "../../test/support/scratch.ts";
import { eventually } from "../../test/support/wait.ts";
import { systemClock } from "../base/clock.ts";
import type { CommandPolicy } from "./command-policy.ts";
import { checkList, checksForNode } from "./definitions.ts";
import { runChecksOnce } from "./run-once.ts";

async function verdict(check: object, root = "/", commands: CommandPolicy = { kind: "as-self" }) {
  const [result] = await runChecksOnce(checkList.parse([{ id: "x", ...check }]), {
    root,
    clock: systemClock,
    commands,
  });
  return `${result?.status}: ${result?.message}`;
}
async function defaultStatuses(root: string) {
  const options = { root, clock: systemClock, commands: { kind: "refuse" } } as const;
  return (await runChecksOnce(checksForNode([], true, "n1"), options)).map(({ status }) => status);
}

const stat = (pid: number, name: string, state: string) => `${pid} (${name}) ${state} ${"0 ".repeat(18)}77 0 0\n`;
const NODE = {
  "proc/meminfo": "MemTotal: 8388608 kB\nMemAvailable: 1048576 kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\n",
  "proc/loadavg": "90.50 3.00 1.00 1/99 7\n",
  "proc/stat": "cpu  1 0 1 1 0 0 0 0\ncpu0 1\ncpu1 1\n",
  "proc/self/mountinfo": [
    "1 0 8:1 / / ro - squashfs /dev/loop0 ro",
    "2 1 0:9 / /home rw,nosuid - nfs4 files:/home rw,vers=4.2",
    "3 1 8:2 / /data rw - ext4 /dev/sda2 ro",
  ].join("\n"),
  "proc/5/stat": stat(5, "sshd", "S"),
  "proc/6/stat": stat(6, "sshd", "S"),
  "proc/7/stat": stat(7, "slurmd", "Z"),
  "proc/8/stat": stat(8, "a) Z (b", "R"),
  "etc/fstab": "# /dev/x /tmp ext4 defaults\r\nfiles:/s /scratch/ nfs defaults 0 0\r\n",
  "scratch/.keep": "",
  "data/.keep": "",
  "tmp/.keep": "",
};

test.each([
  [{ check: "memory", min_available: "2G" }, "critical: available memory is 1 GiB (minimum 2 GiB)"],
  [{ check: "memory", max_used: "87%" }, "critical: used memory is 88% (limit 87%)"],
  [{ check: "memory", min_total: "16G", severity: "warning" }, "warning: total memory is 8 GiB (minimum 16 GiB)"],
  [{ check: "memory", max_swap_used: "1%" }, "ok: 1 GiB of memory is available"],
  [{ check: "load", max_one: 4, per_cpu: true }, "critical: 1-minute load is 90.5 (limit 8 for 2 CPUs)"],
  [{ check: "load", max_five: 3 }, "ok: 5-minute load is 3"],
  [{ check: "process", name: "sshd" }, "ok: sshd has 2 processes"],
  [{ check: "process", name: "sshd", max: 1 }, "critical: sshd has 2 processes (limit 1)"],
  [{ check: "process", name: "slurmd" }, "critical: slurmd is not running (0 processes, minimum 1)"],
  [{ check: "process", name: "a) Z (b" }, "ok: a) Z (b has 1 process"],
  [{ check: "filesystem", mount: "/home", type: "nfs", options: "rw,nosuid" }, "ok: /home is mounted"],
  [{ check: "filesystem", mount: "/home", type: "lustre" }, "critical: /home has the type nfs4 (expected lustre)"],
  [
    { check: "filesystem", mount: "/home", source: "b:/" },
    "critical: /home is mounted from files:/home (expected b:/)",
  ],
  [{ check: "filesystem", mount: "/data", options: "rw" }, "critical: /data lacks the option rw (it has ro)"],
  [{ check: "filesystem", mount: "/data", writable: true }, "critical: /data is read-only (expected writable)"],
  [{ check: "filesystem", mount: "/tmp" }, "critical: /tmp is not mounted"],
  [{ check: "filesystem", mount: "/tmp", max_used: "100%" }, "ok: /tmp (a folder of /) is"],
  [{ check: "filesystem", mount: "/tmp", max_used: "100%", mounted: true }, "critical: /tmp is not mounted"],
  [{ check: "filesystem", mount: "/scratch", max_used: "100%" }, "critical: /scratch is not mounted"],
  [{ check: "expression", fail_when: "Load.One > 50" }, "critical: Load.One is 90.5 (Load.One > 50)"],
  [{ check: "expression", fail_when: "load.one > 99", warn_when: "load.five > 2" }, "warning: load.five is 3"],
  [{ check: "expression", fail_when: 'filesystem["/data"].read_only' }, 'critical: filesystem["/data"].read_only is 1'],
  [{ check: "expression", fail_when: 'process["sshd"].count > 2' }, "ok: process.sshd.count is 2"],
  [
    { check: "expression", fail_when: "pressure.io > 1", warn_when: "true" },
    "unknown: there is no reading pressure.io",
  ],
  [{ check: "expression", fail_when: 'load.one > "x"' }, 'unknown: load.one > "x" gives error'],
])("%j on a recorded node gives %s", async (check, expected) => {
  expect((await verdict(check, scratchDir(NODE))).slice(0, expected.length)).toBe(expected);
});

test("the defaults pass here, and on a busy node with a read-only root and no swap", async () => {
  expect(new Set(await defaultStatuses("/"))).toEqual(new Set(["ok"]));
  expect(new Set(await defaultStatuses(scratchDir(NODE)))).toEqual(new Set(["ok"]));
});

describeWith([needs.samples()], "a third party's /proc", () => {
  const root = join(SAMPLES, "procfs/node1");
  test("passes the defaults, and is read rightly", async () => {
    expect(new Set(await defaultStatuses(root))).toEqual(new Set(["ok"]));
    expect(await verdict({ check: "process", name: "systemd" }, root)).toBe("ok: systemd has 1 process");
    expect(await verdict({ check: "filesystem", mount: "/boot", type: "ext2" }, root)).toBe("ok: /boot is mounted");
    expect(await verdict({ check: "memory", max_swap_used: "10%" }, root)).toBe(
      "critical: used swap is 25% (limit 10%)",
    );
  });
});

test("a missing reading is unknown, and says why", async () => {
  const check = { check: "memory", min_available: "1G" };
  expect(await verdict(check, scratchDir())).toBe("unknown: there is no reading memory.available_bytes");
  expect(await verdict(check, scratchDir({ "proc/meminfo/x": "" }))).toMatch(/^unknown: .*EISDIR/);
});

test("an expression on a rate gets two samples", async () => {
  expect(await verdict({ check: "expression", fail_when: "cpu.busy_percent > 100" })).toMatch(
    /^ok: cpu.busy_percent is/,
  );
});

test("a write test follows links and leaves nothing behind", async () => {
  const dir = scratchDir({ "it's $HOME/.keep": "" });
  symlinkSync("it's $HOME", join(dir, "link"));
  expect(await verdict({ check: "filesystem", mount: join(dir, "link"), write_test: true })).toMatch(/^ok/);
  expect(readdirSync(join(dir, "link"))).toEqual([".keep"]);
  expect(await verdict({ check: "filesystem", mount: join(dir, "no"), write_test: true })).toMatch(
    /^critical.*not exist/,
  );
});

test("a name longer than the kernel keeps is found, and told from one that begins alike", async () => {
  const name = `drover-${process.pid}-long-name`;
  const program = join(scratchDir(), name);
  copyFileSync("/bin/sleep", program);
  const child = spawn(program, ["60"], { argv0: "sleep" });
  onTestFinished(() => void child.kill());
  await eventually(async () => expect(await verdict({ check: "process", name })).toMatch(/^ok/));
  expect(await verdict({ check: "process", name: `${name}2` })).toMatch(/^critical/);
});

const shell = (script: string, more = {}) => ({ check: "command", run: ["/bin/sh", "-c", script], ...more });

describe("a command", () => {
  test.each([
    [shell("echo 'OK: fine | a=1'; echo more"), "ok: OK: fine"],
    [shell("printf 'slow\\033[2J\\r\\n'; exit 1"), "warning: slow [2J"],
    [shell("echo broken >&2; exit 2"), "critical: broken"],
    [shell("exit 3"), "unknown: sh exited with status 3"],
    [shell("echo odd; exit 4"), "unknown: sh exited with status 4: odd"],
    [shell("kill -9 $$"), "unknown: sh was ended by SIGKILL"],
    [shell("yes | head -c 9000000; exit 2"), "critical: y"],
    [shell("sleep 60", { timeout: "50ms" }), "unknown: sh gave no answer within 50ms"],
    [shell("sleep 60", { timeout: "50ms", on_timeout: "critical" }), "critical: sh gave no answer within 50ms"],
    [{ check: "command", run: "/no/such" }, "unknown: /no/such is not installed or not executable"],
  ])("%j gives %s", async (check, expected) => {
    expect(await verdict(check)).toBe(expected);
  });

  test("is not run where the node refuses commands", async () => {
    expect(await verdict(shell("exit 2"), "/", { kind: "refuse" })).toMatch(/^unknown: .*refuses commands/);
  });
});

const CHECK_DUMMY = "/usr/lib/nagios/plugins/check_dummy";
describeWith([needs.file(CHECK_DUMMY)], "a real Nagios plugin", () => {
  test("gives its status and text", async () => {
    expect(await verdict({ check: "command", run: [CHECK_DUMMY, 2, "on fire"] })).toBe("critical: CRITICAL: on fire");
  });
});

describeWith([needs.root()], "a command under root", () => {
  test("runs as the given user, without root's groups or environment", async () => {
    const check = shell('echo "$(id -un) $(id -G) [$VITEST]"');
    expect(await verdict(check, "/", { kind: "as-user", user: "nobody" })).toBe("ok: nobody 65534 []");
    expect(await verdict(check, "/", { kind: "as-user", user: "no-such" })).toMatch(/^unknown: .*no such user/);
  });

  test("is refused if others could replace it", async () => {
    const run = join(scratchDir({ plugin: "#!/bin/sh\nexit 2\n" }), "plugin");
    chmodSync(run, 0o777);
    expect(await verdict({ check: "command", run })).toMatch(/^unknown: .*can be written by others than root; move/);
  });
});
