// Two real heads, each with its own slapd, read each other over HTTPS and over LDAP.

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { stringify } from "yaml";
import { recordedProcess } from "../src/base/process-record.ts";
import { Client } from "../src/client/client.ts";
import { findConnection } from "../src/client/connection.ts";
import { listSites } from "../src/client/sites.ts";
import { valuesOf } from "../src/info/ldif/entry.ts";
import { drover, droverJson, startDaemon } from "./support/drover.ts";
import { describeWith, needs } from "./support/peers.ts";
import { freePort } from "./support/scratch.ts";
import { ldapNeeds, ldapsearch } from "./support/slapd.ts";
import { eventually } from "./support/wait.ts";

const PLACE = 'Kraków, "Główny"';
const daemons = [];

async function headAt(root: string, name: string) {
  const home = join(root, name);
  const options = { env: { DROVER_HOME: home } };
  const [listen, bus, ldap] = (await Promise.all([freePort(), freePort(), freePort()])).map(
    (port) => `127.0.0.1:${port}`,
  );
  await droverJson(["init", "--site", name, "--address", "127.0.0.1"], options);
  const configure = (more = {}) => {
    const directory = { every: "200ms", stale_after: "2s", withdraw_after: "4s" };
    const info = { location: { place: PLACE } };
    const config = { batch: "local", interval: "500ms", listen, bus: { listen: bus }, ldap: { listen: ldap } };
    writeFileSync(join(home, "drover.yaml"), stringify({ ...config, directory, info, ...more }));
  };
  const head = {
    name,
    home,
    options,
    configure,
    ldapUrl: `ldap://${ldap}`,
    daemon: undefined,
    async start() {
      head.daemon = startDaemon(["head"], options);
      daemons.push(head.daemon);
      await head.daemon.waitFor(/is ready/);
    },
    client: () => new Client(findConnection(home)),
    states: async () => (await listSites(findConnection(home))).map((site) => `${site.name} ${site.freshness}`),
    alerts: async (check: string) => (await head.client().events({ check })).map(({ type }) => type),
    /** For another's `sites`. */
    entries: [
      { name, url: `https://${listen}`, ca_file: join(home, "pki/ca.pem"), token_file: join(root, `${name}.token`) },
      { name: `${name}-ldap`, ldap: `ldap://${ldap}` },
    ],
  };
  configure();
  await head.start();
  const { token } = await head.client().createToken({ name: "peer", role: "viewer", lifetimeMs: 3_600_000 });
  writeFileSync(join(root, `${name}.token`), `${token}\n`);
  return head;
}

describeWith([...ldapNeeds(), needs.program("nats-server")], "two heads", () => {
  let root: string;
  let alpha: Awaited<ReturnType<typeof headAt>>;
  let beta: typeof alpha;

  beforeAll(async () => {
    root = mkdtempSync(join(tmpdir(), "drover-test-"));
    [alpha, beta] = await Promise.all([headAt(root, "alpha"), headAt(root, "beta")]);
    alpha.configure({ sites: beta.entries });
    beta.configure({ sites: alpha.entries });
    for (const { daemon } of [alpha, beta]) daemon.signal("SIGHUP");
  });

  afterAll(async () => {
    await Promise.all(daemons.map((daemon) => daemon.stop()));
    // A head that was killed leaves its NATS server for the next.
    const left = recordedProcess(join(root, "beta/nats/nats-server.pid"));
    if (left) process.kill(left, "SIGKILL");
    rmSync(root, { recursive: true, force: true });
  });

  test("each reads the other, and gets the same queues both ways", async () => {
    await eventually(async () => {
      expect(await alpha.states()).toEqual(["alpha fresh", "beta fresh", "beta-ldap fresh"]);
      expect(await beta.states()).toEqual(["beta fresh", "alpha fresh", "alpha-ldap fresh"]);
    });
    const [, overHttps, overLdap] = await droverJson(["site", "list"], alpha.options);
    expect([overHttps.source, overLdap.source]).toEqual(["head", "ldap"]);
    expect(overHttps.location.place).toBe(PLACE);
    expect(overHttps.queues).toMatchObject([{ status: "production" }]);
    expect(overLdap.queues).toMatchObject([{ id: overHttps.queues[0].id, status: "production" }]);
    const { findings } = JSON.parse((await drover(["doctor", "--json"], alpha.options)).stdout);
    expect(findings).toContainEqual({ id: "ldap", status: "ok", message: expect.stringContaining("the GLUE schemas") });
  });

  test("without a head, the list is read once, and a bad site spoils no other", async () => {
    const ldif = join(root, "cut.ldif");
    writeFileSync(ldif, "dn: o=grid\nobjectCl");
    const config = join(root, "user.yaml");
    writeFileSync(config, stringify({ site: "mine", batch: "local", sites: [...beta.entries, { name: "cut", ldif }] }));
    const env = { DROVER_HOME: join(root, "user") };
    const { status, stdout, stderr } = await drover(["site", "list", "--queues", "--config", config], { env });
    expect(status).toBe(0);
    expect(stdout).toMatch(
      /^SITE .*\nmine +fresh .*\nbeta +fresh +\S+ +production .*\nbeta-ldap +fresh .*\ncut +unread/,
    );
    expect(stderr).toContain(`cut: ${ldif}:2:9: the text is cut short`);
  });

  test("a reload renames the site in LDAP, and a server that cannot run is an alert", async () => {
    alpha.configure({ sites: beta.entries, ldap: { slapd: "/absent/slapd" } });
    alpha.daemon.signal("SIGHUP");
    await eventually(async () => expect(await alpha.alerts("ldap")).toEqual(["check.warning"]));
    alpha.configure({ sites: beta.entries, site: "omega" });
    alpha.daemon.signal("SIGHUP");
    await eventually(async () => expect(await alpha.alerts("ldap")).toEqual(["check.warning", "check.cleared"]));
    await eventually(async () => {
      const sites = await ldapsearch(alpha.ldapUrl, "Mds-Vo-name=omega,o=grid", "(objectClass=GlueSite)");
      expect(sites.flatMap((site) => valuesOf(site, "GlueSiteName"))).toEqual(["omega"]);
    });
  });

  test("a killed head takes its slapd along; its peer withdraws it, and tells when it is back", async () => {
    const record = join(beta.home, "ldap/slapd.pid");
    expect(recordedProcess(record)).toBeDefined();
    beta.daemon.signal("SIGKILL");
    await eventually(() => expect(recordedProcess(record)).toBeUndefined());
    await eventually(async () =>
      expect((await alpha.states()).slice(1)).toEqual(["beta withdrawn", "beta-ldap withdrawn"]),
    );
    for (const check of ["site:beta", "site:beta-ldap"])
      expect((await alpha.alerts(check)).at(-1)).toBe("check.warning");
    await beta.start();
    for (const check of ["site:beta", "site:beta-ldap"]) {
      await eventually(async () => expect((await alpha.alerts(check)).at(-1)).toBe("check.cleared"));
    }
  });
});
