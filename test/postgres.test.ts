// Real heads on a real PostgreSQL: every feature's tables, the ways to fail to connect, a restart, and a second head.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sql } from "kysely";
import { expect, test } from "vitest";
import { openStore } from "../src/store/store.ts";
import { drover, droverJson } from "./support/drover.ts";
import { describeWith, needs, REPOSITORY } from "./support/peers.ts";
import { emptyPostgres, needsPostgres, ownPostgres, runSql } from "./support/postgres.ts";
import { freePort, scratchDir } from "./support/scratch.ts";
import { selfSignedCertificate, serveHttp, startUp } from "./support/site-peers.ts";
import { eventually } from "./support/wait.ts";

const PASSWORD = "hunter2 @/é";
const ENCODED = encodeURIComponent(PASSWORD);

describeWith([needsPostgres, needs.program("openssl")], "PostgreSQL", () => {
  test("a head and the commands beside it keep everything there, and answer every route from it", async () => {
    const url = await emptyPostgres();
    const files = scratchDir({
      jobs: "JobID|JobName|User|Partition|State|NodeList|NCPUS|Start|End|ExitCode\n7|j|ann|p|COMPLETED|n1|4|2024-01-01T00:00:00|2024-01-01T01:00:00|0:0\n",
      log: "2024-01-01T00:00:00Z n1 kernel: Out of memory: Killed process 12 (a.out)\n",
    });
    const told = [];
    const webhook = await serveHttp((_, body, response) => response.end(String(told.push(body))));
    const warning = { check: "command", run: ["/bin/sh", "-c", "exit 1"] };
    const up = await startUp({
      store: { url },
      checks: [{ id: "broken", ...warning, every: "200ms" }],
      head_checks: [{ id: "outside", ...warning, every: "200ms" }],
      agent: { commands: "root" },
      notify: { group_wait: "0", receivers: [{ name: "ops", webhook }] },
      verify: { selftest: { enabled: false }, jobs: [{ id: "trivial", run: ["/bin/true"] }] },
    });
    await eventually(() => expect(told.join(), up.output()).toContain("broken"));
    const { token } = await droverJson(["token", "create", "ann", "--role", "viewer"], up);
    const commands = [
      ["import", "jobs", join(files, "jobs")],
      ["import", "syslog", join(files, "log")],
      ["init", "--site", "alpha", "--address", "localhost"],
      ["enroll", "n2", "--out", join(files, "nodes")],
      ["plugin", "add", join(REPOSITORY, "examples/plugins/fragmentation"), "--nodes", "n1", "--no-wait"],
      ["inventory", "refresh", "n1"],
      ["node", "verify", "--job", "n1"],
      ["repair", "pause"],
    ];
    for (const words of commands) {
      const { status, stdout, stderr } = await drover(words, up);
      expect(status, `${words.join(" ")}: ${stdout}${stderr}`).toBe(0);
    }

    const get = (path: string) => fetch(up.url + path, { headers: { authorization: `Bearer ${token}` } });
    const { paths } = await (await get("/api/v1/openapi.json")).json();
    for (const template of Object.keys(paths).filter((path) => paths[path].get)) {
      const response = await get(template.replace(/\{\w+\}/, "n1"));
      await response.body?.cancel();
      expect(response.status, template).toBeLessThan(500);
    }
    const tables = `events job_runs job_nodes nodes findings epochs enrolments tokens inventory notify_state plugins
      plugin_versions plugin_changes message_types verification_runs repair_pause actions`.split(/\s+/);
    for (const table of tables) {
      await eventually(async () => expect(await runSql(url, `select from ${table}`), table).not.toEqual([]), 10_000);
    }
    expect(await up.stop()).toBe(0);
    expect(up.output()).not.toMatch(/^\S+ error /m);
    expect(() => readFileSync(join(up.home, "drover.db"))).toThrow("ENOENT");
  });

  test("a server with a password and TLS: each way to fail, a restart, and a second head", async () => {
    const dir = scratchDir({ password: `${PASSWORD}\r\n` });
    const { cert, key } = selfSignedCertificate(dir);
    const server = await ownPostgres(PASSWORD, {
      "server.crt": readFileSync(cert, "utf8"),
      "server.key": readFileSync(key, "utf8"),
      "postgresql.auto.conf": "ssl = on\n",
    });
    const at = `127.0.0.1:${server.port}`;
    const usesTls = async (rest: string, password = ENCODED) => {
      const store = await openStore(`postgres://drover:${password}@${rest}`, undefined);
      const query = sql`select ssl from pg_stat_ssl where pid = pg_backend_pid()`;
      return (await query.execute(store).finally(() => store.destroy())).rows[0].ssl === 1;
    };
    const refusal = (rest: string, password?: string) => usesTls(rest, password).catch(({ message }) => message);
    expect(await usesTls(`${at}/postgres`)).toBe(true);
    expect(await usesTls(`${at}/postgres?sslmode=disable`)).toBe(false);
    expect(await usesTls(`${at}/postgres?sslmode=verify-full&sslrootcert=${cert}`)).toBe(true);
    const byName = `localhost:${server.port}/postgres?sslrootcert=${cert}&sslmode`;
    expect(await usesTls(`${byName}=verify-ca`)).toBe(true);
    expect(await refusal(`${byName}=verify-full`)).toMatch(/does not match/);
    expect(await refusal(`${at}/postgres?sslmode=verify-full`)).toMatch(/self.signed certificate/);
    expect(await refusal(`${at}/postgres`, "")).toMatch(/asks for a password/);
    expect(await refusal(`${at}/postgres`, "wrong")).toBe(
      `cannot open the store postgres://drover@${at}/postgres: password authentication failed for user "drover"`,
    );
    expect(await refusal(`${at}/absent`)).toMatch(/database "absent" does not exist; make it with `createdb`$/);
    expect(await refusal(`127.0.0.1:${await freePort()}/postgres`)).toMatch(/no PostgreSQL server is listening/);
    await runSql(server.socket, "create database latin encoding 'LATIN1' template template0");
    expect(await refusal(`${at}/latin`)).toMatch(/its encoding is LATIN1/);

    const store = { url: `postgres://drover@${at}/postgres`, password_file: join(dir, "password") };
    const up = await startUp({ store });
    const second = { env: { DROVER_HOME: scratchDir({ "drover.yaml": JSON.stringify({ store, batch: "local" }) }) } };
    const refused = await drover(["up"], second);
    expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining("another head is using it") });
    expect((await drover(["doctor"], up)).stdout).toMatch(/ok +store +PostgreSQL [\d.]+ answers at postgres:/);

    await server.stop();
    const pausing = drover(["repair", "pause"], up);
    expect((await drover(["doctor"], second)).stdout).toMatch(/critical +store .*no PostgreSQL server is listening/);
    await server.start();
    expect(await pausing).toMatchObject({ status: 0 });
    expect(await up.events("repair.paused")).toHaveLength(1);

    // The head cannot come back while its password is wrong, and meanwhile another takes the store.
    writeFileSync(store.password_file, "wrong");
    await runSql(server.socket, "select pg_terminate_backend(pid, 5000) from pg_locks where locktype = 'advisory'");
    const successor = await startUp({ store: { url: `postgres://drover:${ENCODED}@${at}/postgres` } });
    writeFileSync(store.password_file, PASSWORD);
    expect(await up.exited).toBe(1);
    expect(up.output()).toContain("this head has lost its store: another head is using it");
    const shown = await drover(["config", "show"], successor);
    expect(up.output() + successor.output() + shown.stdout).not.toContain("hunter2");
  });
});
