import { execFileSync, spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { cpus, release, totalmem } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { describeWith, needs } from "../../../../test/support/peers.ts";
import { scratchDir } from "../../../../test/support/scratch.ts";
import { eventually } from "../../../../test/support/wait.ts";
import { systemClock } from "../../../base/clock.ts";
import { exporterMapping } from "./exporter-mapping.ts";
import { exporterSource } from "./exporter-source.ts";
import { type Counters, ExporterValues } from "./exporter-values.ts";
import { SOURCE_KEYS } from "./settings.ts";

const settingsOf = (typed) => SOURCE_KEYS.exporters.parse(typed)[0];
const valuesOf = ({ samples }) => Object.fromEntries([...samples].map(([series, { value }]) => [series, value]));

/** Each call is an answer ten seconds after the last. */
function scraper(metrics = []) {
  const values = new ExporterValues(exporterMapping(settingsOf({ nodes: "n1", metrics }).metrics));
  let counters: Counters | undefined;
  return (...lines: string[]) => {
    const scraped = values.read(`${lines.join("\n")}\n`, { time: 0, at: (counters?.at ?? 0) + 10_000 }, counters);
    counters = scraped.counters;
    return valuesOf(scraped);
  };
}

function reader(typed) {
  const source = exporterSource(settingsOf(typed), (node) => node === "agent", systemClock);
  return async () => (await source.read(new AbortController().signal)).nodes;
}

async function listening(server): Promise<number> {
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  return server.address().port;
}

test("counters become rates, and a reset leaves a gap", () => {
  const scrape = scraper();
  const received = (bytes) => [
    `node_network_receive_bytes_total{device="ib0"} ${bytes}`,
    'node_network_receive_bytes_total{device="lo"} 1',
  ];
  const series = "network.receive_bytes_per_second{ib0}";
  const answers = [1000, "3e3", 50, 150, "NaN", 250].map((bytes) => scrape(...received(bytes)));
  expect(answers).toEqual([{}, { [series]: 200 }, {}, { [series]: 10 }, {}, {}]);
});

test("a rate goes by the exporter's clock, and a share of time is at most all of it", () => {
  const scrape = scraper();
  const answer = (time, io, cpu) => [
    `node_time_seconds ${time}`,
    `node_pressure_io_waiting_seconds_total ${io}`,
    `node_pressure_cpu_waiting_seconds_total ${cpu}`,
  ];
  expect(scrape(...answer(100, 0, 0))).toEqual({});
  expect(scrape(...answer(104, 1, 4.1))).toEqual({ "pressure.io_some_percent": 25, "pressure.cpu_some_percent": 100 });
});

test("CPU shares are of all CPUs, and waiting is not busy", () => {
  const scrape = scraper();
  const cpu = (id, modes) =>
    Object.entries(modes).map(([mode, value]) => `node_cpu_seconds_total{cpu="${id}",mode="${mode}"} ${value}`);
  const rest = { user: 0, nice: 0, system: 0, iowait: 0, idle: 0 };
  expect(scrape(...cpu(0, rest), ...cpu(1, rest))).toEqual({ "cpu.count": 2 });
  expect(
    scrape(...cpu(0, { ...rest, user: 6, nice: 2, system: 2 }), ...cpu(1, { ...rest, iowait: 5, idle: 5 })),
  ).toEqual({
    "cpu.count": 2,
    "cpu.busy_percent": 50,
    "cpu.user_percent": 40,
    "cpu.system_percent": 10,
    "cpu.iowait_percent": 25,
  });
});

test("a site's rows select, join and split by labels", () => {
  const scrape = scraper([
    { name: "GPU.celsius", from: "'gpu_temp{kind=\"core\"}'", by: "gpu" },
    { name: "gpu.hottest_celsius", from: "gpu_temp", join: "max" },
  ]);
  const lines = ['gpu_temp{gpu="a\\"},",kind="core"} 60 1700000000000\r', 'gpu_temp{kind="memory",gpu="b",} 80'];
  expect(scrape(...lines)).toEqual({ 'gpu.celsius{a"},}': 60, "gpu.hottest_celsius": 80 });
});

test.each([
  [{ nodes: "n[1-2]", url: "http://one:9100/metrics" }, "url needs {node}"],
  [{ nodes: "n1", url: "http://me:secret@{node}/" }, "not in the address"],
  [{ nodes: "n1", metrics: [{ name: "a.b", from: "'x{a=~b}'" }] }, "expected a metric"],
  [{ nodes: "n1", metrics: [{ name: "hardware.colour", from: "x" }] }, "hardware.cpu_model"],
  [{ nodes: "n1", metrics: [{ name: "plain", from: "x" }] }, "scratch.errors"],
])("refuses the settings %j", (typed, cause) => {
  expect(SOURCE_KEYS.exporters.safeParse(typed).error?.issues[0].message).toContain(cause);
});

test("each node fails by itself, few are asked at once, and one with an agent is not asked", async () => {
  const answers = {
    good: "node_load1 2\n",
    page: "\n<html>\n",
    short: "node_load1 2",
    huge: "#".repeat(17 << 20),
    other: "up 1\n",
  };
  const asked = [];
  let open = 0;
  let mostOpen = 0;
  const server = createServer(({ url }, response) => {
    const node = url.slice(1);
    asked.push(node);
    mostOpen = Math.max(mostOpen, ++open);
    if (node === "hung") return;
    setImmediate(() => {
      open--;
      response.writeHead(node in answers ? 200 : 401).end(answers[node]);
    });
  });
  const url = `http://127.0.0.1:${await listening(server)}/{node}`;
  const nodes = await reader({
    nodes: "huge,good,page,short,other,locked,agent,hung",
    url,
    concurrency: 2,
    timeout: "2s",
  })();
  expect(Object.fromEntries([...nodes].map(([node, host]) => [node, host.lost ?? valuesOf(host)]))).toEqual({
    good: { "load.one": 2 },
    page: expect.stringContaining("line 2 is not a metric: <html>"),
    short: expect.stringContaining("line 1 is cut short"),
    huge: expect.stringContaining("larger than 16"),
    other: expect.stringContaining("none of the mapped metrics"),
    locked: expect.stringContaining("status 401"),
    hung: expect.stringContaining("no answer within 2s"),
  });
  expect(asked).not.toContain("agent");
  expect(mostOpen).toBeLessThanOrEqual(2);
});

const PROGRAM = "prometheus-node-exporter";

describeWith([needs.program(PROGRAM), needs.program("openssl")], "the real node_exporter", () => {
  test("behind TLS, a client certificate and a password", async () => {
    const dir = scratchDir();
    const [cert_file, key_file] = [join(dir, "cert.pem"), join(dir, "key.pem")];
    const making =
      "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
    execFileSync("openssl", [...making.split(" "), "-out", cert_file, "-keyout", key_file], { stdio: "ignore" });
    const web = {
      tls_server_config: {
        cert_file,
        key_file,
        client_ca_file: cert_file,
        client_auth_type: "RequireAndVerifyClientCert",
      },
      // The bcrypt hash of "secret".
      basic_auth_users: { drover: "$2b$04$IylKeYtJPWpuIBwji7QpduBL.NcxuYnUTQ2BVrAcvHgWjIg0xbx/e" },
    };
    writeFileSync(join(dir, "web.yaml"), JSON.stringify(web));
    const probe = createServer();
    const address = `127.0.0.1:${await listening(probe)}`;
    await new Promise((resolve) => probe.close(resolve));
    const collectors = "cpu loadavg meminfo filesystem netdev stat time uname os"
      .split(" ")
      .map((name) => `--collector.${name}`);
    const flags = [
      `--web.listen-address=${address}`,
      `--web.config.file=${dir}/web.yaml`,
      "--collector.disable-defaults",
    ];
    const exporter = spawn(PROGRAM, [...flags, ...collectors], { stdio: "ignore" });
    onTestFinished(() => void exporter.kill());

    const keys = {
      nodes: "n1",
      url: `https://${address}/metrics`,
      cert_file,
      key_file,
      ca_file: cert_file,
      user: "drover",
    };
    const read = reader({ ...keys, password: "secret" });
    const host = await eventually(async () => {
      const node = (await read()).get("n1");
      expect(valuesOf(node)["cpu.busy_percent"], node.lost).toBeGreaterThanOrEqual(0);
      return node;
    });
    const values = valuesOf(host);
    expect(values).toMatchObject({ "cpu.count": cpus().length, "memory.total_bytes": totalmem() });
    expect(values["memory.used_bytes"] + values["memory.available_bytes"]).toBe(totalmem());
    expect(values["system.uptime_seconds"] / 100).toBeCloseTo(
      Number.parseFloat(readFileSync("/proc/uptime", "utf8")) / 100,
      0,
    );
    expect(host.hardware.kernel).toBe(release());

    expect((await reader({ ...keys, password: "wrong" })()).get("n1").lost).toContain("401");
    expect((await reader({ ...keys, password: "secret", ca_file: undefined })()).get("n1").lost).toContain(
      "certificate",
    );
  });
});
