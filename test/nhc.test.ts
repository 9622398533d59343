// `drover import nhc` and `drover check --nhc`. With NHC_DIR set to a checkout of NHC, it confirms each expectation.

import { execFile, spawn } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { cpus, hostname, totalmem } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { userName } from "../src/base/home.ts";
import { drover, droverJson, startDaemon } from "./support/drover.ts";
import { describeWith, needs, SAMPLES } from "./support/peers.ts";
import { scratchDir } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

const NHC = process.env.NHC_DIR;

function site(lines: readonly string[], files: Record<string, string> = {}) {
  const dir = scratchDir({ "nhc.conf": `${lines.join("\n")}\n`, ...files });
  const conf = join(dir, "nhc.conf");
  const run = (args: string[], env = {}) => drover(args, { env: { DROVER_HOME: join(dir, "home"), ...env } });
  const check = async (args = ["--nhc", conf], env = {}) => {
    const { stdout, ...rest } = await run(["check", "--json", ...args], env);
    const checks: { id: string; status: string; message: string }[] = JSON.parse(stdout).checks;
    return { ...rest, checks, statuses: checks.map(({ status }) => status) };
  };
  const imported = async () => {
    const { stdout, stderr, status } = await run(["import", "nhc", conf]);
    expect(status, stderr).toBe(0);
    const file = join(dir, "drover.yaml");
    writeFileSync(file, stdout);
    return { file, text: stdout, checks: parse(stdout).checks, warnings: stderr.replaceAll(`${conf}:`, "") };
  };
  return { dir, conf, run, check, imported };
}

/** Read-only lines, and whether each passes. `DIR` is a folder of files, and `PORT` a listening socket. */
function readOnlyLines(): [string, boolean][] {
  const ram = totalmem() / 1024;
  const user = userName();
  const both = (passing: string[], failing: string[]): [string, boolean][] => [
    ...passing.map((line): [string, boolean] => [line, true]),
    ...failing.map((line): [string, boolean] => [line, false]),
  ];
  return both(
    [
      `check_hw_cpuinfo '' '' ${cpus().length}`,
      `check_hw_physmem ${ram} ${ram}kB`,
      `check_hw_physmem ${ram + 1024} 1TB 1m`,
      `check_hw_physmem ${Math.round(ram * 1.04)} 99tb 5%`,
      "check_hw_swap 0 99T",
      "check_hw_mem 1g 99T",
      "check_hw_physmem_free 1MB",
      "check_hw_swap_free 0",
      "check_hw_mem_free 1mb",
      "check_hw_eth lo # a comment",
      "check_fs_mount_rw -t proc -f /proc",
      "check_fs_mount /proc '*' '/^(proc|none)$/' '/(^|,)rw(,|$)/'",
      "check_fs_mount -t '!nfs*' /proc",
      "check_fs_size / 1M 1P",
      "check_fs_free / 0%",
      "check_fs_used / 1P",
      "check_fs_free DIR 1P",
      "check_fs_used /proc 1%",
      "check_fs_inodes /dev/shm 1 1T",
      "check_fs_ifree /dev/shm 1k",
      "check_fs_iused /dev/shm 99%",
      "check_file_test -r -w -x -d DIR",
      "check_file_test -! -d DIR/text",
      "check_file_test -c -r /dev/null /dev/zero",
      "check_file_stat -m 0666 -u 0 -G root -t 1 -T 3 /dev/null",
      "check_file_stat -M 0600 -o 3600 -N 3600 DIR/text",
      "check_file_contents DIR/text '/^alpha [[:digit:]]+$/' 'be@(ta|er)' '!*gamma*'",
      "check_file_contents DIR/absent '!/x/'",
      "check_file_contents DIR/text '/alpha\\.1/'",
      "check_cmd_status -r 1 false",
      "check_cmd_output -m 'a b' -m '!c' -e 'echo a b'",
      `check_ps_service -u ${user} -d nhc-test-daemon anything`,
      "check_ps_service -f -m '/^nhc-test-daemon 60[0]$/' anything",
      `check_ps_daemon nhc-test-daemon ${user} 600`,
      `check_ps_blacklist nhc-test-daemon '!${user}'`,
      "check_ps_loadavg 9999 9999 9999",
      "check_ps_kswapd 1800000 100",
      "check_ps_mem -A -m nhc-test-daemon 1T",
      "check_ps_time -A -m nhc-test-daemon 10m",
      "check_ps_cpu -A -m nhc-test-daemon 99%",
      "check_ps_physmem -A -m nhc-test-daemon 50%",
      `check_net_socket -p tcp -l '127.0.0.1:PORT' -s LISTEN`,
      "check_net_socket -! -p udp -l '*:PORT'",
      "check_net_ping 127.0.0.1",
      "test -d DIR && echo fine | grep -q fine",
    ],
    [
      "check_hw_cpuinfo 999",
      `check_hw_physmem ${ram + 1} 99T`,
      `check_hw_physmem 1 ${Math.round(ram * 0.9)} 5%`,
      "check_hw_swap 98T 99T",
      "check_hw_mem 1k 2k",
      "check_hw_physmem_free 99T",
      "check_hw_swap_free 99T",
      "check_hw_mem_free 99T",
      "check_hw_eth absent0",
      "check_hw_ib 7 absent_0:1",
      "check_fs_mount_ro -f /proc",
      "check_fs_mount -f DIR",
      "check_fs_mount -s '*:/*' -f /proc",
      "check_fs_mount -o '*noexist*' -f /proc",
      "check_fs_size / 1P",
      "check_fs_size / 1 2",
      "check_fs_free / 100%",
      "check_fs_used / 1%",
      "check_fs_used / 1k",
      "check_fs_inodes /dev/shm 1T",
      "check_fs_ifree /dev/shm 1T",
      "check_fs_iused /dev/shm 1",
      "check_file_test -d DIR DIR/text",
      "check_file_test -! -f DIR/text",
      "check_file_stat -m 0600 DIR/text",
      "check_file_stat -n 3600 DIR/text",
      "check_file_stat -T 5 /dev/null",
      "check_file_stat -u 0 DIR/absent",
      "check_file_contents DIR/text alpha",
      "check_file_contents DIR/text '!beta'",
      "check_file_contents DIR/text '/alpha\\\\.1/'",
      "check_cmd_status false",
      "check_cmd_status absent-program",
      "check_cmd_output -m '/c/' echo a b",
      "check_cmd_output -t 1 sleep 5",
      "check_ps_service absent-daemon",
      "check_ps_service -u daemon nhc-test-daemon",
      "check_ps_daemon nhc-test-daemon '' 601",
      "check_ps_blacklist nhc-test-daemon",
      "check_ps_mem -A -m nhc-test-daemon 1k",
      "check_ps_physmem -A -f -m '*test-daemon 600' 1",
      "check_net_socket -p udp -l '*:PORT'",
      "check_net_socket -! -l '*:PORT'",
      "check_net_ping -I absent0 127.0.0.1",
      "test -d DIR/text",
      "check_that_nobody_wrote",
    ],
  );
}

async function onThisMachine(): Promise<[string, boolean][]> {
  const dir = scratchDir({ text: "alpha 1\n  beta\n" });
  chmodSync(join(dir, "text"), 0o644);
  utimesSync(join(dir, "text"), 1e9, 1e9);
  const daemon = spawn("sleep", ["600"], { argv0: "nhc-test-daemon" });
  const server = createServer();
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    daemon.kill();
    server.close();
  });
  const port = `${(server.address() as AddressInfo).port}`;
  return readOnlyLines().map(([line, passes]) => [line.replaceAll("DIR", dir).replace("PORT", port), passes]);
}

const TOOLS = [
  ...["ps", "ss", "ping"].map(needs.program),
  userName().startsWith("#") ? "this user has no name" : undefined,
];

describeWith(TOOLS, "read-only lines", () => {
  test("pass and fail as under NHC, run directly or imported", async () => {
    const lines = await onThisMachine();
    const { check, imported } = site(lines.map(([line]) => `* || ${line}`));
    const expected = lines.map(([line, passes]) => `${passes ? "ok" : "critical"}: ${line}`);
    const { file, text } = await imported();
    writeFileSync(file, `default_checks: false\n${text}`);
    for (const { statuses, status } of [await check(), await check(["--config", file])]) {
      expect(statuses.map((found, index) => `${found}: ${lines[index]?.[0]}`)).toEqual(expected);
      expect(status).toBe(2);
    }
  });
});

describeWith([...TOOLS, NHC ? undefined : "third-party source is absent (NHC_DIR)"], "NHC itself", () => {
  test("gives the expected verdict on each read-only line", { timeout: 180_000 }, async () => {
    const dir = scratchDir();
    const wrong: string[] = [];
    for (const [line, passes] of await onThisMachine()) {
      writeFileSync(join(dir, "nhc.conf"), `* || ${line}\n`);
      const args = [`${NHC}/nhc`, "-D", dir, "-l", "-", "-t", "10", `INCDIR=${NHC}/scripts`, "MARK_OFFLINE=0"];
      const env = { SHELL: "/bin/bash", NETSTAT_CMD: "none", LC_ALL: "C" };
      const passed = await new Promise((resolve) =>
        execFile("setsid", ["-w", "bash", ...args], { env }, (error) => resolve(error === null)),
      );
      if (passed !== passes) wrong.push(line);
    }
    expect(wrong).toEqual([]);
  });
});

describeWith([needs.samples()], "real configurations", () => {
  test("each imports, loses no line and loads", async () => {
    const names = readdirSync(join(SAMPLES, "nhc")).filter((name) => name.endsWith(".conf"));
    expect(names.length).toBeGreaterThan(5);
    for (const name of names) {
      const lines = readFileSync(join(SAMPLES, "nhc", name), "utf8").split("\n");
      const { imported, run } = site(lines);
      const { file, checks, warnings } = await imported();
      expect(warnings, name).not.toContain("not carried over");
      expect(checks, name).toHaveLength(lines.filter((line) => /^\s*\*\s*\|\| *check_/.test(line)).length);
      expect(await run(["config", "check", "--config", file]), name).toMatchObject({ status: 0 });
    }
  });
});

describe("import", () => {
  test("keeps comments and lines, names checks by their subject, and makes side effects visible", async () => {
    const { text, checks, warnings } = await site([
      "# Scratch must have room",
      "* || export LIMIT=90 SPOOL=/var/spool",
      "{n[01-16]} || check_fs_used $SPOOL $LIMIT%",
      "!gpu* || check_ps_service -0 -u root -r -d rsyslogd rsyslog",
      "* || check_fs_mount_rw -r -O hard -e 'logger gone' -t nfs4 -f /home",
      "* || check_ps_loadavg $((4*$HW_CORES)) '' $((HW_CORES/2))",
      "* || check_ps_unauth_users -n backup log kill",
    ]).imported();
    expect(text).toContain("  # Scratch must have room\n  # line 2: * || export LIMIT=90");
    expect(parse(text).repair).toEqual({ mode: "observe", adopt_reasons: ["NHC:"] });
    expect(checks).toMatchObject([
      { id: "used-var-spool.n-01-16", nodes: "n[01-16]", mount: "/var/spool", max_used: "89%" },
      { hosts: "!gpu*", severity: "warning", repair: [{ step: "restart-service", service: "rsyslog" }] },
      { repair: [{ step: "mount", options: "hard" }, { step: "remount" }, { command: "logger gone" }] },
      { id: "load", max_one: 4, max_fifteen: 0.5, per_core: true },
      {
        check: "stray",
        by: "user",
        allow_users: ["backup"],
        severity: "warning",
        repair: [{ step: "kill-process", jobs: "ignore" }],
      },
    ]);
    expect(warnings).not.toMatch(/^[45]: warning/m);
  });

  test("keeps a check whose side effect cannot be a step", async () => {
    const { checks, warnings } = await site(["* || check_ps_cpu -r -5 99"]).imported();
    expect(checks).toMatchObject([{ check: "runaway", max_cpu: "99%" }]);
    expect(checks[0]).not.toHaveProperty("repair");
    expect(warnings).toMatch(/^1: warning: its side effects are left out: .*niceness from 0 to 20/m);
  });

  test("warns of each line that it cannot carry over exactly, and check reports those that it cannot run", async () => {
    const { conf, imported, check } = site([
      "* || check_fs_used / lots",
      "check_hw_eth lo",
      "@compute@ || check_hw_eth lo",
      "{login,n[1-10]} || check_hw_eth lo",
      "absent || check_moab_rm -t 10",
      "* || check_ps_service -Z sshd",
      "# A comment \\",
      "* || check_hw_eth swallowed",
    ]);
    writeFileSync(conf, `\ufeff${readFileSync(conf, "utf8").replaceAll("\n", "\r\n")}* || check_hw_eth lo`);
    const { warnings } = await imported();
    for (const expected of [
      /^1: warning: not carried over: expected a size such as 512MB, not "lots"/m,
      /^2: warning: skipped/m,
      /^3: warning: not carried over: .*external/m,
      /^4: warning: NHC stops reading .* at "login"/m,
      /^4: warning: .*padded/m,
      /^5: warning: check_moab_rm is unsupported/m,
      /^5: warning: .*as nobody, unless agent.commands says root/m,
      /^6: warning: not carried over: there is no option -Z/m,
      /^7: warning: this comment ends in a backslash/m,
      /^9: warning: NHC never ran this line/m,
    ]) {
      expect(warnings).toMatch(expected);
    }
    expect(await check()).toMatchObject({ status: 3, statuses: ["unknown", "unknown", "unknown", "ok"] });
  });

  test("spares system accounts as NHC does, unless the line has -A", async () => {
    const lines = ["check_ps_cpu 99%", "export MAX_SYS_UID=499", "check_ps_time -u '!ann' 60", "check_ps_mem -A 1G"];
    const { checks } = await site(lines.map((line) => `* || ${line}`)).imported();
    expect(checks).toMatchObject([{ max_system_uid: 999 }, { max_system_uid: 499, except_user: "ann" }, {}]);
    expect(checks[2]).not.toHaveProperty("max_system_uid");
  });

  test("refuses what is no NHC configuration", async () => {
    const { run, conf, dir } = site(["checks:", "  - id: x"]);
    expect(await run(["import", "nhc", conf])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(":1: not an NHC"),
    });
    expect((await run(["check", "--nhc", join(dir, "absent")])).status).toBe(3);
  });
});

describeWith([needs.program("ps")], "with a service that is absent", () => {
  test("an agent runs the imported checks that are for its host, and in observe mode no side effect", async () => {
    const marks = scratchDir();
    const { imported, dir } = site([
      `${hostname()}* || die 1 "the licence has run out"`,
      "elsewhere* || false",
      `* || check_ps_service -e 'touch ${marks}/a' absent-daemon`,
    ]);
    const { file, text } = await imported();
    writeFileSync(file, `batch: local\ninterval: 1s\ndefault_checks: false\n${text}`);
    const env = { DROVER_HOME: dir, DROVER_NODE: "n1" };
    const up = startDaemon(["up", "--listen", "127.0.0.1:0"], { env });
    onTestFinished(async () => void (await up.stop()));
    await up.waitFor(/ready/);
    await eventually(async () => {
      const [{ conditions }] = await droverJson(["node", "list"], { env });
      expect(conditions.map(({ message }: { message: string }) => message).sort()).toEqual([
        "absent-daemon is not running (0 processes, minimum 1)",
        "the licence has run out",
      ]);
    });
    expect(readdirSync(marks)).toEqual([]);
  });
});

describe("check --nhc", () => {
  test("runs the site's own functions, with the variables set before them", async () => {
    const script = `
      check_level() { dbg looking; [[ $1 -le $LIMIT ]] || die 1 "$FUNCNAME: $1 is over $LIMIT"; }
      check_piped() { echo x | while read line; do die 1 "in a subshell"; done; return 0; }
      function check_hw_ib() { die 1 "our own"; }
      check_wrapped() { check_file_test -d "$1"; }`;
    const { check, conf, dir } = site(
      [
        "* || export LIMIT=5",
        "* || check_level 5",
        `${hostname()} || LIMIT=$(echo 3)`,
        "elsewhere* || LIMIT=9",
        "* || check_level 4",
        "* || check_piped",
        "* || check_wrapped /",
        "* || check_wrapped /dev/null",
        "* || check_wrapped /no/such",
        "* || check_hw_swap_free $((LIMIT))P",
        "* || check_hw_ib 200",
        "* || (exit 1)",
        "* || export GREETING=hello",
        "* || check_cmd_output -m hello printenv GREETING",
      ],
      { "scripts/site.nhc": script },
    );
    const { checks } = await check(["--nhc", conf, "--scripts", join(dir, "scripts")]);
    expect(checks.map(({ status, message }) => `${status}: ${message}`)).toEqual([
      "ok: check_level 5 passes",
      "critical: check_level: 4 is over 3",
      "critical: in a subshell",
      "ok: check_wrapped / passes",
      "critical: check_file_test: /dev/null is not directory",
      "critical: check_file_test: /no/such does not exist",
      expect.stringMatching(/^critical: check_hw_swap_free: free swap is .* \(minimum 3 PiB\)/),
      "critical: our own",
      "critical: (exit 1) returned 1",
      "ok: check_cmd_output -m hello printenv GREETING passes",
    ]);
  });

  describeWith([needs.program("ps")], "with a service that is absent", () => {
    test("performs no side effect, even from a line of shell", async () => {
      const marks = scratchDir();
      const victim = spawn("sleep", ["600"], { argv0: `victim-${process.pid}` });
      onTestFinished(() => void victim.kill());
      const { check, conf } = site([
        `* || check_ps_service -e 'touch ${marks}/a' absent-daemon`,
        `* || true && check_ps_service -e 'touch ${marks}/b' absent-daemon`,
        `* || check_fs_mount -e 'touch ${marks}/c' -f ${marks}/d`,
        `* || check_ps_service -k victim-${process.pid}`,
      ]);
      const { statuses } = await check(["--nhc", conf, ...(NHC ? ["--scripts", `${NHC}/scripts`] : [])]);
      expect(statuses).toEqual(["critical", "critical", "critical", "critical"]);
      expect(readdirSync(marks)).toEqual([]);
      expect(existsSync(`/proc/${victim.pid}`)).toBe(true);
    });
  });

  test("judges a recorded tree under its own host name", async () => {
    const stat = (pid: number, name: string, ticks: number) =>
      `${pid} (${name}) S${" 0".repeat(10)} 0 ${ticks}${" 0".repeat(9)}`;
    const root = scratchDir({
      "proc/sys/kernel/hostname": "gpu07.lab.example\n",
      "proc/loadavg": "24.00 1.00 1.00 1/100 1\n",
      "proc/20/stat": stat(20, "kswapd0", 100),
      "proc/21/stat": stat(21, "kswapd1", 50_000),
      "proc/30/stat": stat(30, "munged", 0),
      "proc/30/cmdline": "/usr/sbin/munged\0--force\0",
      "proc/30/status": "Uid:\t990\t990\t990\t990\n",
      "etc/passwd": "munge:x:990:990::/:/bin/false\n",
    });
    const { check, conf } = site([
      "*.lab.example || check_ps_loadavg 24",
      "{gpu[01-08]} || check_ps_loadavg 25",
      "/^cpu[[:digit:]]+/ || check_ps_loadavg 1",
      "!gpu* || check_ps_loadavg 1",
      "* || check_ps_kswapd 1000 100",
      "* || check_ps_kswapd 1000 500",
      "* || check_ps_service -u munge munged",
      "* || check_ps_service -u root munged",
    ]);
    const { statuses } = await check(["--nhc", conf, "--root", root]);
    expect(statuses).toEqual(["critical", "ok", "critical", "ok", "ok", "critical"]);
  });

  test("matches DMI lines under their headings", async () => {
    const bin = join(scratchDir(), "bin");
    mkdirSync(bin);
    const tables = [
      "Handle 0x0000, DMI type 0, 24 bytes\nBIOS Information\n\tVersion: 2.0.1\n\tCharacteristics:\n\t\tPCI is supported",
      "Handle 0x1100, DMI type 17, 40 bytes\nMemory Device\n\tSpeed: 2400 MHz",
    ];
    writeFileSync(join(bin, "dmidecode"), `#!/bin/sh\necho '${tables.join("\n\n")}'\n`, { mode: 0o755 });
    const { check } = site([
      '* || check_dmi_data_match "BIOS Information: Version: 2.0.1"',
      '* || check_dmi_data_match -h 0x0000 "*Characteristics: PCI is supported"',
      '* || check_dmi_data_match -t "Memory Device" "*Speed: 2400 MHz"',
      '* || check_dmi_data_match -t 0 "*Speed*"',
      '* || check_dmi_data_match -n "*Speed: 2400*"',
      "* || check_dmi_raw_data_match ! /Version: 1/",
    ]);
    const { statuses } = await check(undefined, { PATH: `${bin}:${process.env.PATH}` });
    expect(statuses).toEqual(["ok", "ok", "ok", "critical", "critical", "ok"]);
  });
});
