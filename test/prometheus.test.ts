// `/metrics` and remote write, against real Prometheus and VictoriaMetrics on loopback.

import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { postWrite } from "../src/archive/prometheus/post-write.ts";
import { RemoteWrite } from "../src/archive/prometheus/remote-write.ts";
import { PROMETHEUS_KEYS } from "../src/archive/prometheus/settings.ts";
import { systemClock } from "../src/base/clock.ts";
import { Closers } from "../src/base/closers.ts";
import { httpRequest } from "../src/base/http-request.ts";
import { silentLog } from "../src/base/log.ts";
import { Authority } from "../src/identity/authority.ts";
import { pkiFiles } from "../src/identity/pki-files.ts";
import { Tokens } from "../src/identity/tokens.ts";
import { claimHome, serveApi } from "../src/roles/head-service.ts";
import { stageDemo } from "../src/simulation/demo.ts";
import { ManualClock } from "./support/manual-clock.ts";
import { describeWith, needs, REPOSITORY } from "./support/peers.ts";
import { freePort, scratchDir } from "./support/scratch.ts";
import { selfSignedCertificate, serveHttp, startPeer, startUp } from "./support/site-peers.ts";
import { eventually } from "./support/wait.ts";

const example = (name: string) => readFileSync(join(REPOSITORY, "examples/grafana", name), "utf8");
const PASSWORD = "wool";
const PASSWORD_BCRYPT = "$2b$04$DJd8oKqtl950VCVGhc8Nie/rCWU4IFyaAW/9fHIM2aWKxGNsoUrOm";

/** Either server, behind TLS and a password. `config` is a file of Prometheus's in `dir`. */
async function prepare(program: string, dir = scratchDir(), config = "scrape_configs: []") {
  const port = await freePort();
  const { cert, key } = selfSignedCertificate(dir);
  const [configFile, webFile, passwordFile] = ["prometheus.yml", "web.yml", "password"].map((name) => join(dir, name));
  const web = { tls_server_config: { cert_file: cert, key_file: key }, basic_auth_users: { ann: PASSWORD_BCRYPT } };
  writeFileSync(configFile, config);
  writeFileSync(webFile, JSON.stringify(web));
  writeFileSync(passwordFile, `${PASSWORD}\r\n`);
  const flags = {
    prometheus: [
      `--web.listen-address=127.0.0.1:${port} --storage.tsdb.path=${dir}/data --config.file=${configFile}`,
      `--web.config.file=${webFile} --web.enable-remote-write-receiver`,
    ],
    "victoria-metrics": [
      `-httpListenAddr=127.0.0.1:${port} -storageDataPath=${dir}/data -promscrape.config=${configFile}`,
      `-tls -tlsCertFile=${cert} -tlsKeyFile=${key} -httpAuth.username=ann -httpAuth.password=${PASSWORD}`,
      "-search.latencyOffset=1ms -search.disableCache -http.maxGracefulShutdownDuration=100ms",
    ],
  }[program];
  const url = `https://127.0.0.1:${port}`;
  const headers = { authorization: `Basic ${btoa(`ann:${PASSWORD}`)}` };
  const get = (path) => httpRequest({ url: url + path, headers, ca: readFileSync(cert, "utf8"), timeoutMs: 10_000 });
  const query = async (expression: string, time = Date.now()) => {
    if (program === "victoria-metrics") await get("/internal/force_flush");
    const { body } = await get(`/api/v1/query?query=${encodeURIComponent(expression)}&time=${time / 1000}`);
    expect(JSON.parse(body), expression).toMatchObject({ status: "success" });
    return JSON.parse(body).data.result;
  };
  return {
    query,
    receiver: { name: "far", url: `${url}/api/v1/write`, user: "ann", password_file: passwordFile, ca_file: cert },
    async start() {
      startPeer(program, flags.join(" ").split(" "));
      await eventually(() => query("up"));
    },
  };
}

/** The real head over the demo's cluster, with HTTPS. */
async function simulatedSite(clock) {
  const home = scratchDir();
  const context = { home, configFile: undefined, clock, log: silentLog, closers: new Closers() };
  onTestFinished(() => context.closers.close());
  const store = await claimHome(context, {});
  const { head, begin } = await stageDemo(context, store, { nodes: 16, seed: 1 });
  await Authority.loadOrCreate(pkiFiles(home, "head"), "demo", clock.now());
  const files = selfSignedCertificate(home);
  const [cert, key] = [files.cert, files.key].map((path) => readFileSync(path, "utf8"));
  const listen = [{ host: "127.0.0.1", port: 0 }];
  const { url } = await serveApi(context, store, head, { listen, tls: { cert, key, ca: cert }, publicHost: "" });
  const { token } = await new Tokens(store, clock).issue({ name: "p", role: "viewer", lifetimeMs: 3_600_000 });
  const scrape = (headers = { authorization: `Bearer ${token}` }) =>
    httpRequest({ url: `${url}/metrics`, headers, ca: cert, timeoutMs: 10_000 });
  return { url, token, cert, scrape, begin, sources: head.view.sources };
}

test("a scrape needs a token, and has no readings of a node that has fallen silent", async () => {
  const clock = new ManualClock();
  const { scrape, begin, sources } = await simulatedSite(clock);
  expect((await scrape({})).status).toBe(401);
  begin();
  await clock.advance(4000);
  const before = (await scrape()).body;
  // A node freezes, in the demo's story.
  await clock.advance(12_000);
  const silent = [...sources.roster.names()].find((node) => !sources.roster.contact(node));
  const after = (await scrape()).body;
  expect(before).toContain(`drover_node_up{node="${silent}"} 1`);
  expect(before).toContain(`drover_load_one{node="${silent}"}`);
  expect(after).toContain(`drover_node_up{node="${silent}"} 0`);
  expect(after).not.toContain(`drover_load_one{node="${silent}"}`);
  expect(after.match(/^drover_load_one/gm)).toHaveLength(15);
});

const PEERS = ["prometheus", "promtool", "victoria-metrics", "openssl"].map(needs.program);

describeWith(PEERS, "real servers", () => {
  test("both scrape with the example's configuration, and every query of the dashboard finds data", async () => {
    const site = await simulatedSite(systemClock);
    site.begin();
    // What the simulation does not measure.
    const read = (type, payload) => site.sources.readings.take({ type, sender: "@head", time: Date.now(), payload });
    read("metric.link", { instances: { beta: { rtt_seconds: 0.02, bytes_per_second: 1e8 } } });
    const traffic = { eth0: { receive_bytes_per_second: 1, transmit_bytes_per_second: 2 } };
    for (const node of site.sources.enrolled()) read("metric.network", { node, instances: traffic });
    const config = example("prometheus.yml").replace("alpha-ctl:7420", new URL(site.url).host).replace("30s", "1s");
    const servers = await Promise.all(
      ["prometheus", "victoria-metrics"].map(async (program) => {
        const server = await prepare(
          program,
          scratchDir({ "drover.token": `${site.token}\n`, "ca.pem": site.cert }),
          config,
        );
        await server.start();
        return server;
      }),
    );

    const { panels, templating } = JSON.parse(example("dashboard.json"));
    const expressions = [
      ...panels.flatMap(({ targets }) => targets.map(({ expr }) => expr)),
      ...templating.list
        .slice(1)
        .map(({ query }) => query.replace(/^label_values\((.*), (\w+)\)$/, "count by ($2) ($1)")),
    ].map((text) => text.replaceAll("$site", "alpha").replaceAll("$node", ".*").replaceAll("$__rate_interval", "1m"));
    expect(expressions.length).toBeGreaterThan(panels.length);
    for (const { query } of servers) {
      for (const expression of expressions) {
        await eventually(async () => expect(await query(expression), expression).not.toEqual([]), 30_000);
      }
      expect(await query("count(drover_cpu_count)")).toMatchObject([{ value: [expect.anything(), "16"] }]);
    }
    const lint = spawnSync("promtool", ["check", "metrics"], { input: (await site.scrape()).body, encoding: "utf8" });
    expect(lint).toMatchObject({ status: 0, stderr: "" });
  });

  test.each(["prometheus", "victoria-metrics"])(
    "%s gets live samples whatever late ones come with them",
    async (program) => {
      const { query, receiver, start } = await prepare(program);
      await start();
      const remote = new RemoteWrite({ clock: systemClock, log: silentLog, post: postWrite, report() {} });
      const settings = { ...receiver, labels: { zone: "Zürich", area: "1", item: "weaker" } };
      remote.configure(PROMETHEUS_KEYS.prometheus.parse({ remote_write: settings }).remote_write);
      const begin = Date.now() - 60_000;
      const add = (node, second, readings, replayed = false) => {
        const [names, values] = [Object.keys(readings), Object.values(readings)];
        remote.addRound({ node, group: "q", time: begin + 1000 * second, names, values, replayed });
      };
      const odd = 'q.depth{a"b\\c é}';
      add("n1", 0, { [odd]: -0.125, "q.depth{gone}": 1 });
      remote.step();
      await eventually(() => expect(remote.counts()).toMatchObject([{ sent: 2 }]));
      add("n1", -5, { [odd]: 99 }, true);
      add("n2", -7200, { "q.depth": 99 }, true);
      add("n3", 7200, { "q.depth": 99 });
      add("n1", 10, { [odd]: 1234.5 });
      add("@head", 10, { "q.depth": 7 });
      remote.step();
      await eventually(() => expect(remote.counts()).toMatchObject([{ queued: 0 }]));

      // VictoriaMetrics takes samples in any order.
      const late = program === "prometheus" ? 2 : 0;
      expect(remote.counts()[0].dropped).toEqual({ late, clock: 1, refused: 0, overflow: 0 });
      const labels = { __name__: "drover_q_depth", zone: "Zürich", area: "1" };
      const at = async (second) =>
        (await query("drover_q_depth", begin + 1000 * second)).map(({ metric, value }) => [metric, value[1]]).sort();
      await eventually(async () => {
        const found = await at(11);
        expect(found).toContainEqual([{ ...labels, node: "n1", item: 'a"b\\c é' }, "1234.5"]);
        expect(found).toContainEqual([{ ...labels, item: "weaker" }, "7"]);
        expect(found).toHaveLength(2);
      }, 15_000);
      expect((await at(1)).map(([, value]) => value).sort()).toEqual(["-0.125", "1"]);
    },
  );

  test("`drover up` warns while its receiver is down, and then sends all that waited", async () => {
    const { query, receiver, start } = await prepare("prometheus");
    const up = await startUp({ prometheus: { remote_write: [{ ...receiver, alert_after: "200ms" }] } });
    const told = async () => (await up.events("check")).filter(({ check }) => check === "remote-write:far");
    await eventually(async () =>
      expect(await told()).toMatchObject([{ message: expect.stringContaining("ECONNREFUSED") }]),
    );
    const whileDown = Date.now();
    await start();

    // A reload adds a receiver, and ends the pause of the first.
    const seen = [];
    const url = await serveHttp((request, _, response) => response.end(void seen.push(request.headers)));
    const token_file = join(scratchDir({ token: "sesame\n" }), "token");
    const file = join(up.home, "drover.yaml");
    const remote_write = [receiver, { url, token_file, headers: { "X-Scope-OrgID": "hpc" } }];
    writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, "utf8")), prometheus: { remote_write } }));
    up.signal("SIGHUP");
    await eventually(async () =>
      expect(await told()).toMatchObject([{ type: "check.warning" }, { type: "check.cleared" }]),
    );
    await eventually(() => expect(seen[0]).toMatchObject({ authorization: "Bearer sesame", "x-scope-orgid": "hpc" }));

    const { token } = JSON.parse(readFileSync(join(up.home, "client.json"), "utf8"));
    const scraped = await fetch(`${up.url}/metrics`, { headers: { authorization: `Bearer ${token}` } });
    expect(scraped.headers.get("content-encoding")).toBe("gzip");
    const lint = spawnSync("promtool", ["check", "metrics"], { input: await scraped.text(), encoding: "utf8" });
    expect(lint).toMatchObject({ status: 0, stderr: "" });

    expect(await up.stop()).toBe(0);
    expect(up.output()).not.toContain("were not sent");
    expect(await query('drover_memory_total_bytes{site="alpha",node="n1"}', whileDown)).toHaveLength(1);
    expect(await query('drover_node_health{health="healthy"} == 1')).toHaveLength(1);
    expect(await query('drover_head_remote_write_dropped_samples_total{cause="refused"} > 0')).toEqual([]);
  });
});
