// The API and the commands that use it, against a real `drover up`.

import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { type Daemon, drover, droverJson, startDaemon } from "./support/drover.ts";
import { scratchDir } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

const CONFIG = "interval: 200ms\nbatch: local\n";
let home: string;
let env: Record<string, string>;
let up: Daemon;
let url: string;

const call = (method: string, path: string, headers = {}, body?: unknown) =>
  fetch(`${url}/api/v1${path}`, {
    method,
    headers: { ...headers, ...(body === undefined ? {} : { "content-type": "application/json" }) },
    body: body === undefined ? undefined : JSON.stringify(body),
  });
const bearer = ({ token }) => ({ authorization: `Bearer ${token}` });
const issue = (name: string, role: string) => droverJson(["token", "create", name, "--role", role], { env });

beforeAll(async () => {
  home = mkdtempSync(join(tmpdir(), "drover-test-"));
  writeFileSync(join(home, "drover.yaml"), CONFIG);
  env = { DROVER_HOME: home, DROVER_NODE: "n1" };
  up = startDaemon(["up", "--listen", "127.0.0.1:0"], { env });
  [, url] = await up.waitFor(/ready.*(http:\/\/[\d.:]+)\/login/);
  await eventually(async () =>
    expect(await droverJson(["node", "list"], { env })).toMatchObject([{ name: "n1", health: "healthy" }]),
  );
});

afterAll(async () => {
  expect(await up.stop()).toBe(0);
  rmSync(home, { recursive: true });
});

describe("access", () => {
  test("every route in the OpenAPI description asks for the role that it states", async () => {
    const [viewer, user] = [bearer(await issue("v", "viewer")), bearer(await issue("u", "user"))];
    const { paths } = await (await call("GET", "/openapi.json", viewer)).json();
    const open = [];
    const forOperators = [];
    for (const [template, operations] of Object.entries(paths)) {
      const path = template.replace("/api/v1", "").replace(/\{\w+\}/, "n1");
      for (const [lower, { description, parameters = [] }] of Object.entries(operations)) {
        const method = lower.toUpperCase();
        const statusAs = async (headers) => {
          const response = await call(method, path, headers);
          await response.body?.cancel();
          return response.status;
        };
        if (description === undefined) {
          open.push(`${method} ${path}`);
          continue;
        }
        expect([await statusAs({}), await statusAs(bearer({ token: "drv_wrong" }))], path).toEqual([401, 401]);
        const forOperator = description.includes("operator");
        if (forOperator) forOperators.push(path);
        // n1 is the name of a node, but of no incident or plugin.
        const lacksInput = parameters.some(({ required }) => required) && !path.startsWith("/nodes/");
        const admitted = lacksInput ? [200, 400, 404] : [200];
        const forUser = description.includes("role user");
        expect(forOperator || forUser ? [403] : admitted, path).toContain(await statusAs(viewer));
        // The routes for jobs take bodies or a WebSocket, and neither is sent.
        const forTheUser = forUser ? [200, 400, 404, 415, 426] : admitted;
        expect(forOperator ? [403] : forTheUser, path).toContain(await statusAs(user));
      }
    }
    expect(open).toEqual(["POST /session", "DELETE /session", "POST /login"]);
    expect(forOperators).toEqual(
      expect.arrayContaining(["/tokens", "/actions/drain", "/actions/resume", "/actions/forget"]),
    );
  });

  test("a link sets a cookie that scripts cannot read, and that another site cannot act with", async () => {
    const { link } = await droverJson(["login"], { env });
    const cookie = (await fetch(link, { redirect: "manual" })).headers.get("set-cookie");
    expect(cookie).toMatch(/HttpOnly; SameSite=Strict/);
    const headers = { cookie: cookie.split(";")[0] };
    expect((await call("GET", "/status", headers)).status).toBe(200);
    expect((await call("POST", "/actions/verify", headers, { nodes: "n1" })).status).toBe(403);
    expect(
      (await call("POST", "/actions/verify", { ...headers, "x-drover-request": "1" }, { nodes: "n1" })).status,
    ).toBe(200);
    expect((await fetch(`${url}/login?token=drv_wrong`, { redirect: "manual" })).headers.has("set-cookie")).toBe(false);
  });

  test("someone else logs in with a token; revoking it ends their links and streams too", async () => {
    const issued = await issue("guest", "viewer");
    const theirs = { DROVER_HOME: scratchDir() };
    const { link, role } = await droverJson(["login", url], { env: theirs, input: `${issued.token}\r\n` });
    expect(role).toBe("viewer");
    expect((await droverJson(["status"], { env: theirs })).nodes.total).toBe(1);
    expect(await drover(["node", "verify", "n1"], { env: theirs })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("needs the role operator"),
    });
    const stream = (await call("GET", "/stream?node=n1", bearer(issued))).text();

    await drover(["token", "revoke", issued.id], { env });
    expect(await stream).toContain("event: status");
    expect((await drover(["status"], { env: theirs })).stderr).toContain("wrong, expired or revoked");
    expect((await call("GET", "/status", bearer({ token: new URL(link).searchParams.get("token") }))).status).toBe(401);
  });

  test("revoking a token ends a recording that was begun with it", async () => {
    const issued = await issue("recorder", "operator");
    const recording = await call("GET", "/messages?type=custom", bearer(issued));
    expect(recording.status).toBe(200);
    await drover(["token", "revoke", issued.id], { env });
    expect((await recording.text()).trim()).toBe("");
  });

  test("tokens are stored only as digests, and the local one is private", async () => {
    const { token } = await issue("secret", "viewer");
    for (const file of ["drover.db", "drover.db-wal"])
      expect(readFileSync(join(home, file), "latin1")).not.toContain(token);
    expect(statSync(join(home, "client.json")).mode & 0o077).toBe(0);
  });

  test("beyond loopback it serves HTTPS", async () => {
    const other = { DROVER_HOME: scratchDir({ "drover.yaml": CONFIG }) };
    // Loopback still, but not by a spelling that Drover takes for it.
    const daemon = startDaemon(["up", "--listen", "[::ffff:127.0.0.1]:0"], { env: other });
    onTestFinished(() => daemon.stop());
    await daemon.waitFor(/ready.*https:/);
  });
});

describe("commands", () => {
  test.each([
    [["node", "why", "n2"], 2, "there is no node called n2; did you mean n1?"],
    [["node", "drain", "n[1-"], 2, "never closed"],
    [["events", "--since", "yesterday"], 2, "Expected a duration"],
    [["events", "--node", "n[2-1]"], 2, "runs backwards"],
    [["token", "create", "a b"], 2, "1 to 64 letters"],
    [["stats"], 2, "Did you mean status?"],
    [["up"], 1, "a head is already running"],
    [["head"], 2, "drover init"],
    [["agent"], 2, "drover enroll"],
    [["config", "check", "/no/such.yaml"], 2, "/no/such.yaml: no such file"],
  ])("%j exits with %i and says why", async (words, status, cause) => {
    const result = await drover(words, { env });
    expect(result).toMatchObject({ status, stdout: "", stderr: expect.stringContaining(cause) });
    expect(result.stderr).not.toMatch(/\n\s+at /);
  });

  test("with no head, a command says how to get one", async () => {
    const result = await drover(["status"], { env: { DROVER_HOME: scratchDir() } });
    expect(result).toMatchObject({ status: 1, stderr: expect.stringContaining("drover up") });
  });

  test("a wrong configuration is not loaded, and a right one is", async () => {
    writeFileSync(join(home, "drover.yaml"), `${CONFIG}cheks: []\n`);
    up.signal("SIGHUP");
    await up.waitFor(/old configuration stays: .*drover.yaml:3:1: unknown key "cheks"; did you mean "checks"/);
    expect((await droverJson(["status"], { env })).intervalMs).toBe(200);

    const follower = startDaemon(["events", "--follow", "--json", "--type", "check"], { env });
    onTestFinished(() => follower.stop());
    writeFileSync(join(home, "drover.yaml"), `${CONFIG}checks: [{ id: ghost, check: process, name: no-such-thing }]\n`);
    up.signal("SIGHUP");
    const [line] = await follower.waitFor(/^\{.*\}$/m);
    expect(JSON.parse(line)).toMatchObject({ node: "n1", type: "check.failed", check: "ghost" });
    expect((await drover(["node", "why", "n1"], { env })).stdout).toMatch(/n1 is failing\.\nghost: .*no-such-thing/);
    expect((await drover(["node", "verify", "n1"], { env })).status).toBe(1);
  });
});

describe("drover check", () => {
  const check = (yaml: string, ...words: string[]) =>
    drover(["check", ...words], { env: { DROVER_HOME: scratchDir({ "drover.yaml": yaml }) } });
  const exits = (status: number) =>
    `checks: [{ id: c, check: command, run: [/bin/sh, -c, "echo said; exit ${status}"] }]`;

  test.each([
    ["", 0, /^OK: \d+ checks pass \| ok=\d+ /],
    [exits(1), 1, /^WARNING: c: said.* \| /],
    [exits(2), 2, /^CRITICAL: c: said.* \| .*critical=1/],
    [exits(3), 3, /^UNKNOWN: c: said/],
    ["cheks: []", 3, /^UNKNOWN: .*drover.yaml:1:1: unknown key/],
  ])("with %j it exits with %i", async (yaml, status, firstLine) => {
    expect(await check(yaml)).toMatchObject({ status, stdout: expect.stringMatching(firstLine) });
  });

  test("bad usage is UNKNOWN, and --json is one document", async () => {
    expect(await check("", "--nosuch")).toMatchObject({
      status: 3,
      stdout: expect.stringMatching(/^UNKNOWN: unknown option/),
    });
    expect(JSON.parse((await check(`default_checks: false\n${exits(2)}`, "--json")).stdout)).toMatchObject({
      status: "critical",
      checks: [{ id: "c", status: "critical" }],
    });
  });
});
