// `drover run` and `job attach` as people use them: at a real terminal and in pipes, with jobs on this machine.

import { spawn } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { chmodSync, existsSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { findProgram } from "../src/base/programs.ts";
import { DROVER } from "./support/drover.ts";
import { KEYS, onTerminal } from "./support/on-terminal.ts";
import { Researcher } from "./support/own-broker.ts";
import { describeWith } from "./support/peers.ts";
import { writeTree } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

const RUNS = /drover: (\S+) runs at /;
const SHELL = ["run", "-e", "PS1=job> ", "bash", "--norc"];

let me: Researcher;
let env: NodeJS.ProcessEnv;

beforeAll(async () => {
  me = new Researcher();
  me.configure("sites: [{ name: here, batch: local, cpus: 64 }]");
  writeTree(me.dir, { "bin/drover": `#!/bin/sh\nexec '${process.execPath}' '${DROVER}' "$@"\n` });
  chmodSync(join(me.dir, "bin/drover"), 0o755);
  env = { PATH: `${me.dir}/bin:${process.env.PATH}`, HOME: me.dir, DROVER_HOME: me.home, TERM: "xterm" };
  await me.json("job", "list");
});

afterAll(async () => {
  const open = () => me.json("job", "list", "--state", "submitted,waiting,scheduled,running");
  try {
    await eventually(async () => expect(await open()).toEqual([]));
  } finally {
    for (const { id } of await open()) await me.run("job", "cancel", id);
    await me.leave();
  }
});

function folder(files: Record<string, string> = {}): string {
  const dir = mkdtempSync(join(me.dir, "work-"));
  writeTree(dir, files);
  return dir;
}

async function shell(line: string, cwd = folder()) {
  const child = spawn("bash", ["-o", "pipefail", "-c", line], { env, cwd, stdio: ["ignore", "pipe", "pipe"] });
  const exited = new Promise((resolve) => child.on("close", resolve));
  const [stdout, stderr, status] = await Promise.all([text(child.stdout), text(child.stderr), exited]);
  return { stdout, stderr, status };
}

const atTerminal = (...words: string[]) => onTerminal(["drover", ...words], { env, cwd: me.dir });
const stateOf = async (id: string) => (await me.json("job", "status", id)).state;
const idIn = (said: string): string => /drover: (\S+) r[au]n/.exec(said)?.[1] ?? said;

describe.concurrent("in pipes", () => {
  test("the streams stay apart, the words are the command's, and the status is its own", async () => {
    const { stdout, stderr, status } = await shell(
      `X='$HOME y' drover run -e X sh -c 'echo "$X" "$@"; printf oops >&2; exit 7' - -n 3 --version --config ''`,
    );
    expect([stdout, status]).toEqual(["$HOME y -n 3 --version --config \n", 7]);
    expect(stderr).toMatch(/^(drover: .*\n)*drover: \S+ r[au]ns? at here.*\noops$/);
  });

  test("binary data pass through unchanged", async () => {
    const [cwd, data] = [folder(), randomBytes(6 << 20)];
    writeFileSync(join(cwd, "data"), data);
    const { stdout, stderr } = await shell("drover run -q -- cat <data | sha256sum", cwd);
    expect([stdout, stderr]).toEqual([`${createHash("sha256").update(data).digest("hex")}  -\n`, ""]);
  });

  test("the job ends with its reader", async () => {
    const { stdout, stderr, status } = await shell("drover run yes | head -2");
    expect([stdout, status, await stateOf(idIn(stderr))]).toEqual(["y\ny\n", 141, "cancelled"]);
  });

  test("output that cannot be written is a failure", async () => {
    const { stderr, status } = await shell("drover run yes >/dev/full");
    expect([stderr, status]).toEqual([expect.stringContaining("output cannot be written: ENOSPC"), 1]);
  });

  test("a local program and the files that it names are sent, and output is fetched", async () => {
    const cwd = folder({ "bin/join": '#!/bin/sh\ncat "$1" c* >both\n', "in/a $b": "1", c1: "2", c2: "3", secret: "" });
    const named = await shell("drover run -o both bin/join 'in/a $b' c1", cwd);
    expect(named).toMatchObject({ status: 0, stderr: expect.stringContaining("the command names: in/a $b, c1\n") });
    expect(readFileSync(join(cwd, "both"), "utf8")).toBe("12");
    const listed = await shell("drover run -i in -i 'c?' find . -type f ! -name secret -o -name secret | sort", cwd);
    expect(listed.stdout).toBe("./c1\n./c2\n./in/a $b\n");
  });

  test("a mistyped command is answered as a shell would", async () => {
    const stderr = "drover: hostnmae is neither in the job's folder nor on its PATH\n";
    expect(await shell("drover run -q hostnmae")).toEqual({ stdout: "", stderr, status: 127 });
  });

  test("a job that cannot start is answered at once, attached or not", async () => {
    for (const flags of ["", "--detach"]) {
      const { stderr, status } = await shell(`drover run ${flags} --site nowhere true`);
      expect([stderr, status]).toEqual([expect.stringMatching(/aborted.*nowhere/), 1]);
    }
  });

  test("a detached job keeps its output for the next console, and --json keeps standard output free", async () => {
    const { id } = JSON.parse((await shell("drover run -d --json sh -c 'echo early; read a; echo $a; exit 3'")).stdout);
    const { stdout, stderr, status } = await shell(`echo late | drover job attach ${id.toUpperCase()} -q --json`);
    expect([JSON.parse(stdout), stderr, status]).toMatchObject([
      { id, state: "done", exitCode: 3 },
      "early\nlate\n",
      3,
    ]);
  });

  test("job submit prints the id, attaches to an interactive file, and fetches", async () => {
    const path = me.describe("ask", "read a; echo got $a | tee out", 'JobType = "Interactive"; OutputSandbox = "out";');
    const cwd = folder();
    const { stdout, stderr, status } = await shell(`echo 5 | drover job submit ${path} --dir d`, cwd);
    expect([stdout, status, existsSync(join(cwd, "d/out"))]).toEqual([`${idIn(stderr)}\ngot 5\n`, 0, true]);
  });

  test("only an interactive job can be attached to", async () => {
    const { id } = await me.json("job", "submit", me.describe("batch", "true"), "--wait");
    expect(await me.run("job", "attach", id)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("interactive"),
    });
    expect(await me.run("job", "attach", "nonsense")).toMatchObject({ status: 2, stdout: "" });
  });
});

describeWith([findProgram("python3") ? undefined : "python3 is not installed"], "at a terminal", () => {
  test.concurrent("a shell has the terminal's size and keys, and is left and found again", async () => {
    const first = atTerminal(...SHELL);
    const [, id = ""] = await first.waitFor(/drover: (\S+) runs at here.*; Ctrl-\] detaches\r\n/);
    await first.waitFor(/job> /);
    first.type(`kept=yes; echo $TERM $(stty size)${KEYS.enter}`);
    await first.waitFor(/xterm 24 80\r\n/);
    first.type(`sh -c 'trap "stty size" WINCH; echo on$$; while sleep 0.1; do :; done'${KEYS.enter}`);
    await first.waitFor(/on\d+/);
    first.resize(40, 132);
    await first.waitFor(/40 132/);
    first.type(KEYS.interrupt);
    await first.waitFor(/job> /);
    // As an editor does: its own screen, no cursor, and a line feed that keeps the column.
    first.type(`stty -onlcr; printf '\\e[?1049h\\e[?25la\\nb'; stty onlcr${KEYS.enter}`);
    await first.waitFor(/25la\nb.*job> /s);
    first.type(KEYS.detach);
    expect(await first.ended).toEqual({ status: 0, isRestored: true });
    expect(first.screen()).toContain("\x1b[?25h\x1b[?1049l");
    expect(first.screen()).toContain(`\`drover job attach ${id}\` returns to it`);

    const second = atTerminal("job", "attach", id, "--detach-key", "ctrl-q");
    await second.waitFor(/Ctrl-Q detaches.*kept=yes/s);
    second.close();
    expect((await second.ended).status).toBe(129);

    const third = atTerminal("job", "attach", id);
    await third.waitFor(RUNS);
    third.type(`echo $kept $(stty size); exit 9${KEYS.enter}`);
    await third.waitFor(/yes 24 80/);
    expect(await third.ended).toEqual({ status: 9, isRestored: true });
  });

  test.concurrent("a command that is told to stop takes its job along, and leaves the terminal as it was", async () => {
    const person = atTerminal("run", "sh", "-c", "printf '\\033[?1000hready'; sleep 600");
    const [, id = ""] = await person.waitFor(RUNS);
    await person.waitFor(/ready/);
    person.signal("SIGTERM");
    expect(await person.ended).toEqual({ status: 143, isRestored: true });
    expect([person.screen(), await stateOf(id)]).toEqual([expect.stringContaining("\x1b[?1000l"), "cancelled"]);
  });

  test.concurrent("with pipes, Ctrl-C is passed on, and Ctrl-D ends the input", async () => {
    const script = "trap 'echo caught' INT; test -t 0 || echo pipes; sleep 600 & wait; kill $!; cat; exit 4";
    const person = atTerminal("run", "--no-tty", "sh", "-c", script);
    await person.waitFor(/pipes/);
    person.type(KEYS.interrupt);
    await person.waitFor(/caught/);
    person.type(`line${KEYS.enter}${KEYS.end}`);
    await person.waitFor(/line\r\nline\r\n/);
    expect(await person.ended).toEqual({ status: 4, isRestored: true });
  });

  test.concurrent("Ctrl-C withdraws a job that waits", async () => {
    const person = atTerminal("run", "--wait", "--site", "nowhere", "true");
    const [, id = ""] = await person.waitFor(/drover: (\S+) waits: /);
    person.type(KEYS.interrupt);
    expect([await person.ended, await stateOf(id)]).toEqual([{ status: 130, isRestored: true }, "cancelled"]);
  });

  test.concurrent("in the background it leaves the terminal to the shell", async () => {
    const person = onTerminal(["bash", "--norc"], { env, cwd: me.dir });
    person.type(`drover run sh -c 'echo a$((1+1)); read x; echo "<$x>"' &${KEYS.enter}`);
    await person.waitFor(/a2/);
    person.type(`jobs; fg; echo back$?${KEYS.enter}`);
    await person.waitFor(/Running/);
    person.type(`mine${KEYS.enter}`);
    await person.waitFor(/<mine>.*back0/s);
    person.type(`exit${KEYS.enter}`);
    expect((await person.ended).status).toBe(0);
  });

  test.concurrent("it says when the broker is away, and loses no key meanwhile", async ({ onTestFinished }) => {
    const alone = new Researcher();
    onTestFinished(() => alone.leave());
    const person = onTerminal(["drover", "run", "cat"], { env: { ...env, DROVER_HOME: alone.home } });
    await person.waitFor(RUNS);
    const { pid } = await alone.broker();
    process.kill(pid, "SIGSTOP");
    try {
      person.type(`typed blind${KEYS.enter}`);
      await person.waitFor(/drover: reconnecting: /);
    } finally {
      process.kill(pid, "SIGCONT");
    }
    await person.waitFor(/drover: reconnected\r\ntyped blind\r\ntyped blind\r\n/);
    person.type(KEYS.end);
    expect(await person.ended).toEqual({ status: 0, isRestored: true });
  });
});
