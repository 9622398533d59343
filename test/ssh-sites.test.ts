// Sites behind real sshd, from a laptop that has no /proc: passwords, a second factor, jump hosts and cut connections.
// What a server has been asked is read from its own log.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { JobDetail } from "../src/contracts/broker.ts";
import type { SiteGlance } from "../src/contracts/site-model.ts";
import { type Daemon, Lab, labNeeds, type RunOptions } from "./support/lab.ts";
import { describeWith, needs, REPOSITORY } from "./support/peers.ts";
import { writeTree } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

const PASSWORD = "correct-horse";
/** The secret of RFC 4226's appendix D, and its first codes. */
const HOTP_SECRET = Buffer.from("12345678901234567890").toString("hex");
const CODES = ["755224", "287082"];

/** `alpha2` is cut in one test, so it runs no jobs and no other test goes through it. */
const SERVERS = {
  gate: { host: "alpha2", port: 2201, settings: "AuthenticationMethods password" },
  guarded: { host: "alpha-ctl", port: 2202, settings: "AuthenticationMethods publickey,keyboard-interactive" },
  hop: { host: "alpha1", port: 2203, settings: "AuthenticationMethods publickey" },
  narrow: { host: "alpha-ctl", port: 2204, settings: "AuthenticationMethods publickey\nMaxSessions 2" },
  locked: { host: "alpha1", port: 2205, settings: "AuthenticationMethods password" },
  own: { host: "alpha-ctl", port: 2206, settings: "AuthenticationMethods password" },
};
type Server = keyof typeof SERVERS;

const sshConfig = (dir: string) => `
Host guarded
  ProxyJump gate
  RequestTTY force
  RemoteCommand tmux attach
  LogLevel QUIET
Host narrow
  ProxyJump hop
Host deep
  ProxyJump locked,hop
Host commanded
  ProxyCommand /usr/bin/ssh -W alpha-ctl:2204 locked
Host scripted
  ProxyCommand sh -c 'ssh -W alpha-ctl:2204 locked'
Host own
  ControlPath ${dir}/own-%r
${Object.entries(SERVERS)
  .map(([name, { host, port }]) => `Host ${name}\n  HostName ${host}\n  Port ${port}`)
  .join("\n")}
Host *
  BatchMode no
  HostKeyAlias lab
  ServerAliveInterval 1
`;

let lab: Lab;
const daemons = new Map<Server, Daemon>();
const logged = (server: Server, pattern: RegExp) => daemons.get(server)?.output().match(pattern)?.length ?? 0;
const connections = (server: Server) => logged(server, /^Connection from/gm);

async function startServers() {
  const accounts = `printf 'labuser:${PASSWORD}\\nlabuser2:${PASSWORD}\\n' | chpasswd -c SHA256`;
  await Promise.all(["alpha1", "alpha2", "alpha-ctl"].map((host) => lab.sh(host, accounts)));
  await lab.sh(
    "alpha-ctl",
    `(umask 077; echo 'HOTP labuser - ${HOTP_SECRET}' >/etc/users.oath)
    printf '%s\\n' 'auth requisite pam_unix.so' 'auth required pam_oath.so usersfile=/etc/users.oath window=1' \
      'account required pam_permit.so' 'session required pam_permit.so' >/etc/pam.d/sshd
    sed -i '/^labuser2:/s|[^:]*$|/usr/bin/tcsh|' /etc/passwd
    scontrol update nodename=alpha2 state=drain reason=gate`,
  );
  for (const [name, { host, port, settings }] of Object.entries(SERVERS)) {
    const common = `HostKey /etc/ssh/host\nAuthorizedKeysFile /etc/ssh/%u.pub\nLogLevel VERBOSE\nPidFile none`;
    writeTree(lab.share, {
      [`${name}.conf`]: `${common}\nPort ${port}\nUsePAM ${name === "guarded" ? "yes" : "no"}\n${settings}\n`,
    });
    daemons.set(name as Server, lab.spawn(host, ["/usr/sbin/sshd", "-D", "-e", "-f", `${lab.share}/${name}.conf`]));
  }
  await Promise.all([...daemons.values()].map((daemon) => daemon.waitFor(/Server listening/)));
}

/** One home on the laptop. */
class Laptop {
  readonly dir: string;
  readonly options: RunOptions;

  constructor(name: string, user: RunOptions["user"], env = {}) {
    this.dir = join(lab.share, name);
    this.options = { user, env: { DROVER_HOME: `${this.dir}/home`, ...env } };
  }

  async configure(sites: Record<string, object>) {
    const entries = Object.entries(sites).map(([name, more]) => {
      return { name, ssh: name, batch: "slurm", node: lab.node, workdir: `${this.dir}/work`, ...more };
    });
    const input = JSON.stringify({ sites: entries });
    await lab.sh("ops", 'mkdir -p "$DROVER_HOME"; cat >"$DROVER_HOME/drover.yaml"', { ...this.options, input });
    return this;
  }

  run(...words: string[]) {
    return lab.exec("ops", [...lab.drover, ...words], this.options);
  }

  async json<T>(...words: string[]): Promise<T> {
    const run = await this.run(...words, "--json");
    expect(run.status, run.stdout + run.stderr).toBe(0);
    return JSON.parse(run.stdout);
  }

  onTerminal(answers: string[], argv: readonly string[]) {
    return lab.exec("ops", ["python3", `${lab.share}/answer-prompts.py`, ...answers, "--", ...argv], this.options);
  }

  async site(name: string) {
    return (await this.json<SiteGlance[]>("site", "list")).find((site) => site.name === name);
  }

  async submit(name: string, script: string, attributes = "") {
    const jdl = `Executable = "${name}.sh"; InputSandbox = "${name}.sh"; ${attributes}`;
    writeTree(this.dir, { [`${name}.sh`]: `#!/bin/sh\n${script}\n`, [`${name}.jdl`]: jdl });
    return (await this.json<{ id: string }>("job", "submit", `${this.dir}/${name}.jdl`)).id;
  }

  reaches(id: string, expected: object) {
    return eventually(async () => expect(await this.json<JobDetail>("job", "status", id)).toMatchObject(expected));
  }
}

const peers = [needs.program("tcsh"), needs.file("/usr/bin/python3"), needs.file("/usr/share/doc/libpam-oath")];

describeWith([...labNeeds(), ...peers], "sites over ssh", () => {
  beforeAll(async () => {
    lab = await Lab.up({ sites: ["alpha"] });
    writeTree(lab.share, { "answer-prompts.py": readFileSync(`${REPOSITORY}/test/support/answer-prompts.py`, "utf8") });
    await startServers();
    for (const user of ["labuser", "labuser2"] as const) {
      await lab.sh("ops", "umask 077; mkdir -p ~/.ssh; cat >~/.ssh/config", { user, input: sshConfig(lab.share) });
    }
    await lab.sh("ops", "mount -t tmpfs -o size=4k none /proc");
  });
  afterAll(() => lab?.down());

  test.concurrent("one login serves all; after a cut, jobs finish and nobody logs in but the user", async () => {
    const laptop = await new Laptop("factor", "labuser").configure({ guarded: {} });
    const connect = (code: string) => laptop.onTerminal([PASSWORD, PASSWORD, code], [...lab.drover, "site", "connect"]);
    const first = await connect(CODES[0]);
    expect(first, first.stdout).toMatchObject({ status: 0, stdout: expect.stringContaining("guarded: connected") });
    expect((await connect("unused")).stdout).toContain("guarded: connected already");
    const { dir } = laptop;
    const held = await laptop.submit(
      "held",
      `echo >>${dir}/starts; until [ -e ${dir}/go ]; do sleep 0.1; done; echo finished; touch ${dir}/ended`,
    );
    await laptop.reaches(held, { state: "running" });
    expect([connections("gate"), connections("guarded")]).toEqual([1, 1]);

    await lab.verb("cut", "alpha2");
    writeTree(dir, { go: "" });
    await laptop.reaches(held, { unknown: true });
    await eventually(() => expect(existsSync(`${dir}/ended`)).toBe(true));
    await lab.verb("heal", "alpha2");
    const advice = expect.stringContaining("login needed: run drover site connect guarded");
    await laptop.reaches(held, { state: "running", unknown: true, reason: advice });
    const later = await laptop.submit("later", "true");
    await laptop.reaches(later, { state: "waiting", reason: advice, attempts: [] });
    expect((await laptop.run("site", "list")).stdout).toMatch(/^guarded +direct +login needed/m);
    expect([connections("gate"), connections("guarded")]).toEqual([2, 1]);

    expect((await connect(CODES[1])).status).toBe(0);
    await laptop.reaches(held, { state: "done", exitCode: 0, attempts: [{}] });
    await laptop.reaches(later, { state: "done", exitCode: 0 });
    expect((await laptop.run("job", "logs", held)).stdout).toBe("finished\n");
    expect(readFileSync(`${dir}/starts`, "utf8")).toBe("\n");
    expect([connections("gate"), connections("guarded")]).toEqual([3, 2]);
    expect([logged("gate", /Failed password/g), logged("guarded", /Failed keyboard/g)]).toEqual([0, 0]);
  });

  test.concurrent("keys log in by themselves, with csh, two sessions and a long home, until a disconnect", async () => {
    const laptop = new Laptop(`keys-${"long".repeat(20)}`, "labuser2");
    await laptop.configure({ narrow: { workdir: `${laptop.dir}/it's !here` } });
    const sweep = `JobType = "Parametric"; Parameters = 4; Arguments = "_PARAM_"; StdOutput = "out"; OutputSandbox = "out";`;
    const id = await laptop.submit("sweep", "echo $1", sweep);
    const { jobs } = await laptop.json<{ jobs: JobDetail[] }>("job", "wait", id);
    expect(jobs.map(({ exitCode }) => exitCode)).toEqual([0, 0, 0, 0]);
    const lists = await Promise.all([1, 2, 3].map(() => laptop.site("narrow")));
    expect(lists.map((site) => site?.freshness)).toEqual(["fresh", "fresh", "fresh"]);
    expect(connections("narrow")).toBe(1);

    expect((await laptop.run("site", "disconnect", "NARROW")).stdout).toBe("narrow: disconnected\n");
    expect(await laptop.site("narrow")).toMatchObject({
      loginNeeded: true,
      error: expect.stringMatching(/disconnected/),
    });
    expect(connections("narrow")).toBe(1);
    expect(await laptop.json("site", "connect")).toEqual([{ name: "narrow", connected: true, error: null }]);
    expect(connections("narrow")).toBe(2);
    await laptop.json("site", "disconnect");
  });

  test.concurrent("a jump host is sent no password, and no askpass is run, however it is reached", async () => {
    const askpass = `${lab.share}/askpass`;
    await lab.sh("ops", `printf '#!/bin/sh\\ntouch ${askpass}.ran\\n' >${askpass}; chmod 755 ${askpass}`);
    const env = { SSH_ASKPASS: askpass, SSH_ASKPASS_REQUIRE: "force", DISPLAY: ":0" };
    const laptop = await new Laptop("jumps", "labuser", env).configure({ deep: {}, commanded: {}, scripted: {} });
    for (const _ of [1, 2]) {
      const sites = (await laptop.json<SiteGlance[]>("site", "list")).filter(({ source }) => source === "direct");
      expect(sites.map(({ loginNeeded, error }) => [loginNeeded, error])).toEqual([
        [true, expect.stringContaining("labuser@alpha1: Permission denied (password)")],
        [true, expect.stringContaining("labuser@alpha1: Permission denied (password)")],
        [true, expect.stringContaining("ssh wants an answer")],
      ]);
    }
    expect([connections("locked"), existsSync(`${askpass}.ran`)]).toEqual([3, false]);

    const blind = await new Laptop("jumps", "labuser").run("site", "connect", "deep");
    expect(blind).toMatchObject({ status: 1, stderr: expect.stringContaining("run this in a terminal") });
    expect(logged("locked", /Failed (password|none)/g)).toBe(0);
    expect(await laptop.run("site", "connect", "depe")).toMatchObject({
      status: 2,
      stderr: "drover: there is no site called depe; did you mean deep?\n",
    });
  });

  test.concurrent("a shared connection of the user's own is used, and left open", async () => {
    const laptop = await new Laptop("borrower", "labuser").configure({ own: {} });
    const master = ["ssh", "-M", "-o", "ControlPersist=yes", "own", "true"];
    expect((await laptop.onTerminal([PASSWORD], master)).status).toBe(0);
    expect(await laptop.site("own")).toMatchObject({ freshness: "fresh", loginNeeded: false });
    await laptop.json("site", "disconnect");
    expect((await laptop.run("site", "connect")).stdout).toContain("through your own ControlMaster");
    expect(connections("own")).toBe(1);
  });
});
