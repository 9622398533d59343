// Two real heads in the lab measure each other, as users who are not root.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { stringify } from "yaml";
import { type Daemon, Lab } from "./support/lab.ts";
import { describeWith, needs } from "./support/peers.ts";
import { siteNeeds } from "./support/site.ts";
import { eventually } from "./support/wait.ts";

const SITES = ["alpha", "beta"];
const otherThan = (site) => (site === "alpha" ? "beta" : "alpha");
const NETWORK = {
  every: "500ms",
  bandwidth_every: "1h",
  timeout: "1s",
  transfer_size: "4M",
  transfer_time: "500ms",
  transfers_taken: 1000,
  tracer: "tracepath",
  // The machine's load must not count as a degradation.
  rtt_factor: 1e6,
  bandwidth_factor: 1e6,
};

describeWith([...siteNeeds(), needs.program("iperf3"), needs.program("tracepath")], "the network", () => {
  let lab: Lab;
  const heads: Record<string, Daemon> = {};
  const home = (site) => join(lab.share, site);
  const as = (site) => ({ user: "labuser", env: { DROVER_HOME: home(site) } });
  const drover = (site, ...words) => lab.exec(`${site}-ctl`, [...lab.drover, ...words], as(site));
  const json = async (site, ...words) => JSON.parse((await drover(site, ...words, "--json")).stdout);
  const linkOf = async (site, to = otherThan(site)) =>
    (await json(site, "network")).links.find((link) => link.from === site && link.to === to);
  const until = (site, wanted, to?) =>
    eventually(async () => {
      const link = await linkOf(site, to);
      expect(link, JSON.stringify(link)).toMatchObject(wanted);
    });
  const tokenFile = (site) => join(lab.share, `token-of-${site}`);

  function configure(site, network = {}, entry = {}) {
    const name = otherThan(site);
    const access = { ca_file: join(home(name), "pki/ca.pem"), token_file: tokenFile(name), ...entry };
    const sites = [{ name, url: `https://${name}-ctl:7420`, ...access }];
    const config = { interval: "250ms", batch: "local", sites, network: { ...NETWORK, ...network } };
    writeFileSync(join(home(site), "drover.yaml"), stringify(config));
  }

  async function reconfigure(site, network = {}, entry = {}) {
    const reloads = () => heads[site].output().split("the configuration is reloaded").length;
    const before = reloads();
    configure(site, network, entry);
    await heads[site].signal("SIGHUP");
    await eventually(() => expect(reloads(), heads[site].output()).toBeGreaterThan(before));
  }

  beforeAll(async () => {
    lab = await Lab.up();
    const start = async (site) => {
      await drover(site, "init", "--site", site, "--address", `${site}-ctl`);
      writeFileSync(tokenFile(site), "drv_wrong\n");
      configure(site, {}, site === "beta" ? { ca_file: undefined } : {});
      heads[site] = lab.spawn(`${site}-ctl`, [...lab.drover, "head"], as(site));
      await heads[site].waitFor(/head is ready/);
    };
    await Promise.all(SITES.map(start));
  });
  afterAll(() => lab?.down());

  test("a wrong token and an unknown authority are said as such, and clear once they are mended", async () => {
    await until("alpha", { state: "unknown", message: expect.stringMatching(/refuses the token.*token_file/) });
    await until("beta", { state: "unknown", message: expect.stringMatching(/certificate .* not trusted.*ca_file/) });
    const mend = async (site) => {
      const { token } = await json(otherThan(site), "token", "create", site, "--role", "viewer");
      writeFileSync(tokenFile(otherThan(site)), `${token}\r\n`);
      await reconfigure(site);
      await until(site, { state: "ok", bytesPerSecond: { latest: expect.any(Number) } });
    };
    await Promise.all(SITES.map(mend));
  });

  test("the matrix, the route and the best source", async () => {
    const { stdout } = await drover("alpha", "network", "--forecasts", "--routes");
    expect(stdout).toMatch(/^alpha .*[\d.]+ ms, [\d.]+ .iB\/s$/m);
    expect(stdout).toMatch(/^alpha +beta +round trip .* ms +\d+$/m);
    expect(stdout).toMatch(/^alpha +beta +10\.77\.2\.10$/m);
    const best = await json("alpha", "network", "best", "--size", "20G", "--to", "BETA");
    const { forecast } = (await linkOf("alpha")).bytesPerSecond;
    expect(best.sources).toMatchObject([{ site: "alpha", bytesPerSecond: forecast, reversed: false }]);
    expect(best.sources[0].seconds).toBeCloseTo((20 * 2 ** 30) / forecast, 0);
    expect(await drover("alpha", "network", "measure", "betta")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("did you mean beta?"),
    });
  });

  test("the results are archived", async () => {
    await eventually(async () => {
      const archived = await json("alpha", "metrics", "link");
      expect(archived.map(({ metric }) => metric).sort()).toEqual([
        "link.bytes_per_second{beta}",
        "link.rtt_seconds{beta}",
      ]);
    });
  });

  test("a head shows the links that its peer publishes", async () => {
    await eventually(async () => {
      const { links } = await json("alpha", "network");
      expect(links).toContainEqual(expect.objectContaining({ from: "beta", to: "alpha" }));
    });
  });

  test("a cut fails the link with an alert, and healing clears it", async () => {
    await lab.verb("cut", "beta");
    await until("alpha", { state: "failed", message: expect.stringContaining("beta-ctl:7420") });
    expect(await drover("alpha", "network", "best", "--size", "1G")).toMatchObject({ status: 1 });
    await lab.verb("heal", "beta");
    await until("alpha", { state: "ok" });
    const events = (await json("alpha", "events", "--type", "check")).filter(({ check }) => check === "link:beta");
    expect(events.slice(-2).map(({ type }) => type)).toEqual(["check.failed", "check.cleared"]);
  });

  test("a host with only iperf3 is measured, and judged against a floor", async () => {
    await lab.spawn("beta1", ["iperf3", "--server", "--forceflush"]).waitFor(/listening/);
    const peers = [{ name: "store", host: "beta1", min_bandwidth: "100Tbit/s" }];
    await reconfigure("alpha", { peers, every: "1h" });
    await eventually(async () => {
      const [measured] = await json("alpha", "network", "measure");
      expect(measured).toMatchObject({
        problems: [],
        link: { to: "store", state: "degraded", message: expect.stringContaining("(limit "), route: ["10.77.2.11"] },
      });
    });
  });
});
