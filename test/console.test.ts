// Consoles of jobs on this machine, through a head: real runners, relays, pipes and terminals.

import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { request as httpRequest, type IncomingMessage } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { cancelJob, readLog, showJob, submitJobs } from "../src/client/broker.ts";
import { type Connection, localConnectionPath, readConnection } from "../src/client/connection.ts";
import type { ConsoleOptions } from "../src/client/console.ts";
import { dialBroker } from "../src/client/console-socket.ts";
import { request } from "../src/client/http.ts";
import { CONSOLE_LIMITS } from "../src/contracts/console-frames.ts";
import type { JobSpec, Payload } from "../src/contracts/job-spec.ts";
import { sh } from "./support/attempts.ts";
import { orderOf } from "./support/broker-stand.ts";
import { noise, Watcher } from "./support/console.ts";
import type { Daemon } from "./support/drover.ts";
import { Researcher } from "./support/own-broker.ts";
import { writeTree } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

const you = new Researcher();
const AT_TERMINAL = { console: { terminal: true, term: "vt220", rows: 30, columns: 90, label: "none" } } as const;
let up: Daemon;

const head = (): Connection => readConnection(localConnectionPath(you.home)) ?? { url: "http://127.0.0.1:1" };
const path = (name: string): string => join(you.dir, name);
const once = (name: string): string => `until [ -e ${path(name)} ]; do sleep 0.1; done`;

async function startHead(): Promise<void> {
  up = you.start("up", "--listen", "127.0.0.1:0");
  await up.waitFor(/http:\S+\/login/);
}

async function submit(script: string, more: Partial<Payload> = {}, rest: Partial<JobSpec> = {}): Promise<string> {
  const { spec } = orderOf({ wait: true, ...rest });
  const payload: Payload = { ...spec.payload, ...sh(script), console: { terminal: false, label: "none" }, ...more };
  return (await submitJobs(head(), { key: randomUUID(), jobs: [{ spec: { ...spec, payload }, inputs: [] }] })).id;
}

function attach(id: string, options: Partial<ConsoleOptions> = {}, as: Partial<Connection> = {}): Watcher {
  return new Watcher({ dial: dialBroker({ call: (work) => work({ ...head(), ...as }) }, id), ...options });
}

function isRunning(pid: string): boolean {
  return existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
}

const untilOver = (id: string) =>
  eventually(async () => {
    const job = await showJob(head(), id);
    expect(job.endedAt).not.toBe(null);
    return job;
  });

beforeAll(async () => {
  you.configure("sites: [{ name: here, batch: local, cpus: 16 }]\n");
  await startHead();
});
afterAll(async () => {
  await up.stop();
  await you.leave();
});

describe.concurrent("with pipes", () => {
  test("a console ends with its token", async () => {
    const id = await submit("cat");
    const link = await request<{ id: string; token: string }>(head(), "POST", "/session/link", {});
    const watcher = attach(id, {}, { token: link.token });
    await watcher.isLinked();
    await request(head(), "DELETE", `/tokens/${link.id}`);
    await expect(watcher.console.outcome).rejects.toThrow("the token is not valid");
    await cancelJob(head(), id);
  });

  test("input and output are exact, the streams stay apart, and the logs are kept", async () => {
    const prologue = sh("echo before");
    const id = await submit("printf 'name? ' >&2; cat; cat /dev/stdin; exit 3", {
      prologue,
      epilogue: sh("echo after"),
    });
    const watcher = attach(id);
    await eventually(() => expect(watcher.text("stderr")).toBe("before\nname? "));
    const data = noise(5_000_000);
    await watcher.console.write(data);
    watcher.console.endInput();
    expect(await watcher.console.outcome).toMatchObject({ state: "done", exitCode: 3 });
    expect(watcher.bytes().equals(data)).toBe(true);
    expect(watcher.text("stderr")).toBe("before\nname? after\n");
    expect(await untilOver(id)).toMatchObject({ exitCode: 3, warnings: [] });
    expect(await text(readLog(head(), id, { stream: "stderr", offset: 0 }))).toBe("name? ");
  });

  test("a job that nobody reads is held at the bound, and loses nothing", async () => {
    const bytes = CONSOLE_LIMITS.spoolBytes + (8 << 20);
    const id = await submit(`head -c ${bytes} /dev/zero & echo $! >${path("writer")}; wait; touch ${path("written")}`);
    const written = () =>
      Number(/wchar: (\d+)/.exec(readFileSync(`/proc/${you.read("writer").trim()}/io`, "utf8"))?.[1]);
    let before = 0;
    await eventually(() => {
      const [last, now] = [before, written()];
      before = now;
      expect(now).toBeGreaterThanOrEqual(CONSOLE_LIMITS.spoolBytes);
      expect(now).toBe(last);
    });
    expect(before).toBeLessThan(CONSOLE_LIMITS.spoolBytes + (1 << 20));
    const watcher = attach(id);
    expect(await watcher.console.outcome).toMatchObject({ exitCode: 0 });
    expect(watcher.bytes()).toHaveLength(bytes);
  });

  test("a job that ends while detached gives its allocation back, and its output later", async () => {
    const id = await submit(`echo early; ${once("go-on")}; seq 300000; echo bad >&2; exit 4`);
    const first = attach(id);
    await first.sees(/early/);
    first.console.detach();
    writeTree(you.dir, { "go-on": "" });
    await untilOver(id);
    const second = attach(id);
    expect(await second.console.outcome).toMatchObject({ state: "done", exitCode: 4 });
    expect(first.text() + second.text()).toBe(
      `early\n${Array.from({ length: 300_000 }, (_, n) => `${n + 1}\n`).join("")}`,
    );
    expect(second.text("stderr")).toBe("bad\n");
  });

  test("a signal overtakes input, and reaches a script's command too", async () => {
    const watcher = attach(await submit("trap 'echo caught; exit 9' INT; sh -c 'echo ready; exec sleep 300'"));
    await watcher.sees(/ready/);
    void watcher.console.write(noise(2 * CONSOLE_LIMITS.inputBytes));
    expect(watcher.console.signal("SIGINT")).toBe(true);
    expect(await watcher.console.outcome).toMatchObject({ exitCode: 9 });
    expect(watcher.text()).toBe("ready\ncaught\n");
  });

  test("a retry gets the input that a failed start has left", async () => {
    const prologue = sh('echo try $DROVER_ATTEMPT; [ "$DROVER_ATTEMPT" = 2 ]');
    const watcher = attach(await submit("cat", { prologue }, { retries: { deep: 0, shallow: 1 } }));
    watcher.type("data");
    watcher.console.endInput();
    expect(await watcher.console.outcome).toMatchObject({ exitCode: 0 });
    expect([watcher.text(), watcher.text("stderr")]).toEqual(["data", "try 1\ntry 2\n"]);
    expect(watcher.notices).toEqual([expect.stringMatching(/^attempt 1 at here has failed: the prologue/)]);
  });

  test("a job whose console stays away is ended, and not retried", async () => {
    const environment: Payload["environment"] = [["DROVER_CONSOLE_PATIENCE", "1s"]];
    const job = await untilOver(await submit("cat", { environment }, { retries: { deep: 2, shallow: 2 } }));
    expect(job).toMatchObject({ state: "aborted", reason: expect.stringContaining("console was not attached for 1s") });
    expect(job.attempts).toHaveLength(1);
  });
});

describe.concurrent("at a terminal", () => {
  const SHELL = "PS1='ready> ' exec bash --norc";

  test("a shell has its size, follows a resize, and outlives Ctrl-C", async () => {
    const id = await submit(SHELL, AT_TERMINAL);
    const watcher = attach(id);
    await watcher.sees(/ready> /);
    watcher.type("echo $TERM $(stty size </dev/tty)\r");
    await watcher.sees(/vt220 30 90\r\n/);
    watcher.console.resize({ rows: 50, columns: 132 });
    watcher.type("sh -c 'stty size; exec sleep 300'\r");
    await watcher.sees(/50 132\r\n/);
    watcher.type("\x03");
    await watcher.sees(/\^C[\s\S]*ready> /);
    watcher.console.endInput();
    expect(await watcher.console.outcome).toMatchObject({ exitCode: 130 });
    expect((await untilOver(id)).warnings).toEqual([]);
  });

  test("the last of a flood arrives, also when the reader is slow", async () => {
    const onOutput = () => new Promise<void>((resolve) => setTimeout(resolve, 30));
    const watcher = attach(await submit("seq 200000", AT_TERMINAL), { onOutput });
    expect(await watcher.console.outcome).toMatchObject({ exitCode: 0 });
    expect(watcher.text()).toBe(Array.from({ length: 200_000 }, (_, n) => `${n + 1}\r\n`).join(""));
  });

  test.for(["is cancelled", "loses its runner"])("nothing is left of a shell that %s", async (how) => {
    const id = await submit(SHELL, AT_TERMINAL);
    const watcher = attach(id);
    watcher.type("(trap '' HUP; exec sleep 300) & echo pids $PPID $$ $!\r");
    const [, runner, ...pids] = await watcher.sees(/pids (\d+) (\d+) (\d+)/);
    await eventually(() => expect(readFileSync(`/proc/${pids[1]}/comm`, "utf8")).toBe("sleep\n"));
    if (how === "is cancelled") {
      await cancelJob(head(), id);
      expect(await watcher.console.outcome).toMatchObject({ state: "cancelled" });
    } else {
      process.kill(Number(runner), "SIGKILL");
      watcher.console.detach();
    }
    await eventually(() => expect([runner, ...pids].filter(isRunning)).toEqual([]));
  });

  test("Ctrl-C during the prologue ends the job for good", async () => {
    const more = { ...AT_TERMINAL, prologue: sh("echo preparing; exec sleep 300") };
    const watcher = attach(await submit("true", more, { retries: { deep: 2, shallow: 2 } }));
    await watcher.sees(/preparing\r\n/);
    watcher.type("\x03");
    expect(await watcher.console.outcome).toMatchObject({ reason: expect.stringContaining("sent SIGINT before") });
    expect(watcher.status?.attempt).toBe(1);
  });

  test("StdInput is the job's input, and its output still suits a terminal", async () => {
    const prologue = sh("echo from a file >data");
    const watcher = attach(await submit("cat", { ...AT_TERMINAL, prologue, stdin: "data" }));
    expect(await watcher.console.outcome).toMatchObject({ exitCode: 0 });
    expect(watcher.text()).toBe("from a file\r\n");
  });

  test("a script that cannot start is told as without a terminal", async () => {
    const prologue = sh(String.raw`printf '#!/bin/sh\r\n' >script`);
    const watcher = attach(await submit("", { ...AT_TERMINAL, prologue, executable: "script", arguments: [] }));
    expect(await watcher.console.outcome).toMatchObject({ state: "aborted", reason: expect.stringContaining("CRLF") });
  });
});

describe("who may attach", () => {
  const upgrade = { connection: "Upgrade", upgrade: "websocket", "sec-websocket-version": "13" };

  function statusOf(route: string, headers: Record<string, string>, body?: string): Promise<number | undefined> {
    return new Promise((resolve, reject) => {
      const done = (response: IncomingMessage): void => {
        resolve(response.statusCode);
        response.socket.destroy();
      };
      const options = { method: body ? "POST" : "GET", headers, agent: false };
      httpRequest(`${head().url}/api/v1${route}`, options, done).on("upgrade", done).on("error", reject).end(body);
    });
  }

  test("only the owner, and with a cookie only from the dashboard", async () => {
    const id = await submit("cat");
    const issue = (role: string) =>
      request<{ token: string }>(head(), "POST", "/tokens", { name: `a-${role}`, role, lifetimeMs: 600_000 });
    for (const role of ["user", "operator"]) {
      await expect(attach(id, {}, await issue(role)).console.outcome).rejects.toThrow(`there is no job ${id}`);
    }
    await expect(attach(id, {}, await issue("viewer")).console.outcome).rejects.toThrow("needs the role user");
    await expect(attach(id, {}, { token: "wrong" }).console.outcome).rejects.toThrow("the token is not valid");

    const { url, token } = head();
    const route = `/broker/jobs/${id}/console`;
    const cookie = `drover_${new URL(url).port}=${token}`;
    const browser = { ...upgrade, cookie, "sec-websocket-key": noise(16).toString("base64") };
    expect(await statusOf(route, { ...browser, origin: url })).toBe(101);
    for (const origin of ["http://127.0.0.1:1", "null"])
      expect(await statusOf(route, { ...browser, origin })).toBe(403);
    expect(await statusOf(route, browser)).toBe(403);
    expect(await statusOf(route, { cookie })).toBe(426);
    await cancelJob(head(), id);
    await untilOver(id);
  });

  test("a batch job has no console", async () => {
    const id = await submit("true", { console: undefined });
    await expect(attach(id).console.outcome).rejects.toThrow("is not interactive");
    await untilOver(id);
  });

  test("a request that offers HTTP/2 is still answered, with its body read", async () => {
    const headers = { connection: "Upgrade", upgrade: "h2c", "content-type": "application/json" };
    const authorization = `Bearer ${head().token}`;
    expect(await statusOf("/broker/files/missing", { ...headers, authorization }, '{"sums":[]}')).toBe(200);
  });
});

test("a head that is killed in the middle of a transfer costs no byte", async () => {
  const data = noise(12_000_000);
  const watcher = attach(await submit("exec cat"));
  await watcher.console.write(data.subarray(0, 6_000_000));
  up.signal("SIGKILL");
  await up.exited;
  const rest = watcher.console.write(data.subarray(6_000_000));
  await startHead();
  await rest;
  watcher.console.endInput();
  expect(await watcher.console.outcome).toMatchObject({ exitCode: 0 });
  expect(watcher.bytes().equals(data)).toBe(true);
  expect(watcher.links.filter((cause) => cause === null).length).toBeGreaterThan(1);
});
