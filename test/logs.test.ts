// The kernel log, syslog and their import, through the built command.

import { spawn, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { Client } from "../src/client/client.ts";
import { findConnection } from "../src/client/connection.ts";
import { DROVER, drover, droverJson, startDaemon } from "./support/drover.ts";
import { describeWith, needs, SAMPLES } from "./support/peers.ts";
import { freePort, scratchDir } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

const XID_79 = "NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.";
const READ_ONLY = "EXT4-fs (sda2): Remounting filesystem read-only";

function siteWith(settings: object) {
  const config = { batch: "local", listen: "127.0.0.1:0", default_checks: false, ...settings };
  const home = scratchDir({ "drover.yaml": JSON.stringify(config) });
  const options = { env: { DROVER_HOME: home, DROVER_NODE: "n1", TZ: "UTC" } };
  return {
    home,
    options,
    async up() {
      const daemon = startDaemon(["up"], options);
      onTestFinished(async () => void (await daemon.stop()));
      await daemon.waitFor(/ready/);
      return daemon;
    },
    events: (): Promise<Record<string, string>[]> => droverJson(["events", "--type", "log"], options),
    node: async () => (await droverJson(["node", "show", "n1"], options))[0],
  };
}

const descendants = (pid: number | string): string[] =>
  readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8")
    .split(" ")
    .filter(Boolean)
    .flatMap((child) => [child, ...descendants(child)]);

test("drover check reads the log once", async () => {
  const root = scratchDir({ "dev/kmsg": `3,7,1000,-;${READ_ONLY}\n` });
  const { options } = siteWith({ checks: [{ id: "log", check: "kernel-log" }] });
  const { status, stdout } = await drover(["check", "--root", root], options);
  expect(stdout).toMatch(/^CRITICAL: .*Remounting filesystem read-only/);
  expect(status).toBe(2);
});

describeWith([needs.root(), needs.file("/dev/kmsg"), needs.program("setpriv")], "this machine's kernel log", () => {
  test("a line makes a fault between rounds; it outlasts kill -9 and ends when cleared", async () => {
    // The log is the whole machine's, so the line means nothing to any rule but this one.
    const line = `drover test line ${randomUUID()}`;
    const rules = [{ reason: "test", match: `^${line}`, severity: "critical" }];
    const site = siteWith({
      interval: "1h",
      checks: [{ id: "log", check: "kernel-log", built_in_rules: false, rules }],
    });
    const conditions = async () => (await site.node()).conditions;
    const first = await site.up();
    await eventually(async () => expect((await site.node()).health).toBe("healthy"));
    writeFileSync("/dev/kmsg", `${line}\n`);
    await eventually(async () => expect(await conditions()).toMatchObject([{ id: "log", message: `test: ${line}` }]));

    const readers = descendants(first.pid);
    expect(readers).toHaveLength(2);
    first.signal("SIGKILL");
    await eventually(() => {
      for (const pid of readers) expect(() => descendants(pid)).toThrow();
    });

    await site.up();
    expect(await conditions()).toHaveLength(1);
    await eventually(async () =>
      expect((await drover(["node", "why", "n1"], site.options)).stdout).toContain("`drover node clear n1`"),
    );
    await eventually(async () => expect((await drover(["node", "clear", "n1"], site.options)).stdout).toMatch(/: log/));
    await eventually(async () => expect(await conditions()).toEqual([]));
    expect(await site.events()).toMatchObject([{ node: "n1", type: "log.test", severity: "critical" }]);
  });

  test("without the privilege the check passes, and says so", (context) => {
    context.skip(readFileSync("/proc/sys/kernel/dmesg_restrict", "utf8").trim() === "0", "anyone may read the log");
    const { options } = siteWith({ checks: [{ id: "log", check: "kernel-log" }] });
    const argv = ["--bounding-set=-syslog,-sys_admin", process.execPath, DROVER, "check"];
    const { status, stdout } = spawnSync("setpriv", argv, {
      env: { ...process.env, ...options.env },
      encoding: "utf8",
    });
    expect(stdout).toContain("not read, since that needs root");
    expect(status).toBe(0);
  });
});

describeWith([needs.program("rsyslogd")], "with rsyslogd", () => {
  test("forwarded and written lines give events and a warning, and no failure", async () => {
    const [input, port] = [await freePort(), await freePort()];
    const dir = scratchDir();
    const forward = `type="omfwd" target="127.0.0.1" port="${port}"`;
    const actions = [
      `${forward} protocol="udp"`,
      `${forward} protocol="udp" template="RSYSLOG_SyslogProtocol23Format"`,
      `${forward} protocol="tcp" template="RSYSLOG_ForwardFormat"`,
      `${forward} protocol="tcp" tcp_framing="octet-counted" template="RSYSLOG_SyslogProtocol23Format"`,
      `type="omfile" file="${dir}/iso"`,
      `type="omfile" file="${dir}/traditional" template="RSYSLOG_TraditionalFileFormat"`,
    ];
    const config = [
      `global(workDirectory="${dir}") module(load="imudp") input(type="imudp" address="127.0.0.1" port="${input}")`,
      ...actions.map((action) => `action(${action})`),
    ];
    writeFileSync(join(dir, "rsyslog.conf"), `${config.join("\n")}\n`);
    const listen = `127.0.0.1:${port}`;
    const files = [`${dir}/iso`, `${dir}/traditional`];
    const site = siteWith({ interval: "500ms", syslog: { udp: listen, tcp: listen, files } });
    const head = await site.up();
    const status = async () => (await drover(["status"], site.options)).stdout;
    await eventually(async () => expect(await status()).toContain(`cannot read ${dir}/iso: it does not exist`));

    const rsyslogd = spawn("/usr/sbin/rsyslogd", ["-n", "-f", join(dir, "rsyslog.conf"), "-i", "NONE"]);
    const exited = once(rsyslogd, "exit");
    const udp = createSocket("udp4");
    onTestFinished(async () => {
      udp.close();
      rsyslogd.kill();
      await exited;
    });
    const send = (host: string, text: string) =>
      udp.send(`<3>Mar  5 06:07:08 ${host} kernel: ${text}`, input, "127.0.0.1");
    await eventually(() => {
      send("n1", "hello");
      expect(readFileSync(`${dir}/traditional`, "utf8")).toContain("hello");
    });

    send("N1.example.org", `[   12.345678] ${XID_79}`);
    const event = {
      node: "n1",
      type: "log.xid-79",
      message: `syslog: Xid 79, the GPU has fallen off the bus: ${XID_79}`,
    };
    await eventually(async () => expect(await site.events()).toMatchObject(actions.map(() => event)));
    const node = await site.node();
    expect(node.conditions).toMatchObject([{ id: "syslog-xid-79", status: "warning" }]);
    expect(node.health).not.toBe("failing");
    send("n1", "Linux version 6.1.0");
    await eventually(async () => expect((await site.node()).conditions).toEqual([]));

    head.signal("SIGHUP");
    await head.waitFor(/reload/i);
    appendFileSync(`${dir}/iso`, `Mar  5 06:07:08 stranger kernel: ${READ_ONLY}\n`);
    udp.send(`<3>Mar  5 06:07:08 stranger kernel: ${READ_ONLY}`, port, "127.0.0.1");
    const strange = { node: null, message: expect.stringContaining("syslog of stranger") };
    await eventually(async () => expect((await site.events()).slice(actions.length)).toMatchObject([strange, strange]));
  });
});

test("old logs enter the history once, at their own times, and raise no condition", async () => {
  const log = [
    `Dec 31 23:59:58 n1.example.org kernel: ${XID_79}`,
    `Dec 31 23:59:58 n1.example.org kernel: ${XID_79}`,
    "",
    "Jan  1 00:00:01 n2 sshd[4]: Accepted publickey",
    READ_ONLY,
    `Jan  1 00:00:02 n2 kernel: ${READ_ONLY}`,
  ].join("\r\n");
  const site = siteWith({});
  const packed = join(site.home, "messages.gz");
  const importing = (args: string[], input?: string) =>
    drover(["import", "syslog", ...args], { ...site.options, input });
  writeFileSync(packed, gzipSync(`\ufeff${log}`));
  const counts = await droverJson(["import", "syslog", packed, "--year", "2020"], site.options);
  expect(counts).toMatchObject({ read: 5, matched: 3, unreadable: 1, added: 3 });

  await site.up();
  expect((await importing(["-", "--year", "2020"], log)).stdout).toContain("3 matched, 1 unreadable; 0 events added");
  const withCr = (await importing(["-", "--year", "2020"], log.replaceAll("\n", ""))).stdout;
  expect(withCr).toContain("3 matched, 1 unreadable; 0 events added");
  const dmesg = `\x1b[32m[   60.000000] \x1b[0m${XID_79}\n`;
  expect(await importing(["-"], dmesg)).toMatchObject({ status: 2, stderr: expect.stringContaining("give --node") });
  expect(await importing(["-", "--node", "n3", "--boot", "2022-02-02 10:00:00"], dmesg)).toMatchObject({ status: 0 });
  expect((await site.events()).map(({ time, node, type }) => `${time} ${node} ${type}`)).toEqual([
    "2020-12-31T23:59:58.000Z n1 log.xid-79",
    "2020-12-31T23:59:58.000Z n1 log.xid-79",
    "2021-01-01T00:00:02.000Z n2 log.read-only-remount",
    "2022-02-02T10:01:00.000Z n3 log.xid-79",
  ]);
  expect((await site.node()).conditions).toEqual([]);
  // This is how notifications and `events --follow` read.
  expect(await new Client(findConnection(site.home)).events({ type: "log", after: 0 })).toEqual([]);

  writeFileSync(packed, gzipSync(log).subarray(0, 40));
  expect(await importing([packed])).toMatchObject({ status: 2, stderr: expect.stringContaining("ends too early") });
});

describeWith([needs.samples()], "recorded logs", () => {
  test("give their matches, or a clear refusal", async () => {
    const matches = {
      "dmesg-iso-memory.log": 20,
      "dmesg-xid-119.log": 5,
      "fabricmanager.log": 1,
      "kernel-docker_hung.log": 1,
      "kernel-oom_kill.log": 1,
      "kernel-readonly_filesystem.log": 1,
      "kmsg.log": 0,
      "syslog-ib-flap.log": 6,
    };
    const paths = [...Object.keys(matches), "BGL_2k.log", "HPC_2k.log"].map((name) => join(SAMPLES, "logs", name));
    const { stdout } = await drover(["import", "syslog", ...paths, "--node", "n1", "--json"], siteWith({}).options);
    const refused = { added: 0, error: expect.stringContaining("no line is in a form of syslog or dmesg") };
    const imported = Object.values(matches).map((added) => ({ added, error: null }));
    expect(JSON.parse(stdout).files).toMatchObject([...imported, refused, refused]);
  });
});
