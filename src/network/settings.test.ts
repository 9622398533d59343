import { expect, test } from "vitest";
import { scratchDir } from "../../test/support/scratch.ts";
import { parseRate } from "../base/units.ts";
import { loadConfig } from "../roles/config.ts";
import { peersOf } from "./peers.ts";
import { networkSchema } from "./settings.ts";

const SITES = `sites:
  - { name: alpha, url: "https://alpha:7420" }
  - { name: Beta, url: "https://[fd00::2]" }
  - { name: old, ldap: "ldap://bdii:2170/o=grid" }
`;

function peersIn(yaml: string) {
  const { network, sites } = loadConfig(scratchDir({ "drover.yaml": SITES + yaml }), undefined);
  return peersOf(network ?? networkSchema().parse({}), sites, "alpha");
}

test("by default the peers are the other sites that have a head", () => {
  expect(peersIn("")).toMatchObject([{ name: "Beta", host: "fd00::2", port: 443, bandwidthBy: { kind: "transfer" } }]);
});

test.each(["network: off", "network: { enabled: no }", "network: { peers: [] }"])("%s measures nothing", (yaml) => {
  expect(peersIn(yaml)).toEqual([]);
});

test("a peer may be an iperf3 server alone, and have its own limits", () => {
  const yaml = `network:
  min_bandwidth: 8Mbit/s
  peers: [{ name: beta, iperf3: 5202, bandwidth_every: never }, { name: dtn, host: dtn.example.org, min_bandwidth: 1KB/s }]`;
  expect(peersIn(yaml)).toMatchObject([
    { port: 443, bandwidthBy: { kind: "iperf3", port: 5202 }, bandwidth_every: Infinity, min_bandwidth: 1e6 },
    { host: "dtn.example.org", port: 5201, bandwidthBy: { kind: "iperf3", port: 5201 }, min_bandwidth: 1024 },
  ]);
});

test.each([
  ["peers: [betta]", /drover.yaml:5:\d+: .*betta is not among .*did you mean beta/],
  ["peers: [old]", /old is not among the `sites` that have a url/],
  ["peers: [beta, BETA]", /two peers are called BETA/],
  ["peers: [{ name: x, host: --help }]", /expected a host name/],
  ["min_bandwidth: 100M", /expected a rate such as 800Mbit\/s or 100MB\/s/],
  ["transfer_time: 1m", /expected from 100ms to 20s/],
])("%s is refused", (keys, cause) => {
  expect(() => peersIn(`network: { ${keys} }`)).toThrow(cause);
});

test.each([
  ["1 Gbps", 125e6],
  ["800mbit/s", 1e8],
  ["2.5Gbit", 312.5e6],
  ["1 MiB/s", 2 ** 20],
  ["1MBps", 2 ** 20],
  ["100mb/s", undefined],
])("the rate %s", (typed, rate) => expect(parseRate(typed)).toBe(rate));
