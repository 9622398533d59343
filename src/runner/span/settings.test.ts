import type { NetworkInterfaceInfo } from "node:os";
import { expect, test } from "vitest";
import { ownAddresses, portsIn } from "./settings.ts";

const entry = (address: string) =>
  ({
    address,
    family: address.includes(":") ? "IPv6" : "IPv4",
    internal: address === "127.0.0.1",
  }) as NetworkInterfaceInfo;
const INTERFACES = {
  lo: [entry("127.0.0.1")],
  eth0: [entry("fe80::1"), entry("10.1.0.5"), entry("10.9.0.5")],
  ib0: [entry("10.2.0.5")],
  six: [entry("fe80::2")],
};
const chosen = (wanted?: string) =>
  ownAddresses({ DROVER_SPAN_INTERFACES: wanted }, INTERFACES).map(({ address }) => address);

test.for([
  [undefined, ["10.1.0.5", "10.2.0.5"]],
  ["ib0, eth0", ["10.2.0.5", "10.1.0.5"]],
  ["10.2.0.0/16 ib0 absent", ["10.2.0.5"]],
  ["lo", ["127.0.0.1"]],
] as const)("the interfaces %s", ([wanted, addresses]) => {
  expect(chosen(wanted)).toEqual(addresses);
});

test("interfaces that are not there, or no network, are refused", () => {
  expect(() => chosen("eth1")).toThrow("eth1 fits none of its interfaces: lo (127.0.0.1), eth0 (10.1.0.5), ib0");
  expect(() => chosen("10.1/16")).toThrow('"10.1/16" is no network');
  expect(() => chosen("10.1.0.0/33")).toThrow("is no network");
});

test("a range of ports", () => {
  expect(portsIn({ DROVER_SPAN_PORTS: " 50000:50999 " })).toEqual({ first: 50_000, last: 50_999 });
  for (const text of ["50000", "80-90", "50999-50000", "60000-70000", "many"]) {
    expect(() => portsIn({ DROVER_SPAN_PORTS: text })).toThrow(`such as 50000-50999, not "${text}"`);
  }
});
