import { describe, expect, test } from "vitest";
import type { MpiBuild, SpanPart } from "../../contracts/span.ts";
import { checkBuilds, checkPairs, chooseAddresses, hostsOf } from "./checks.ts";

const MPICH: MpiBuild = { flavour: "mpich", version: "4.0.2", device: "ch4:ucx", processor: "x64" };
const part = (site: string, addresses: string[], build: Partial<MpiBuild> = {}): SpanPart => ({
  site,
  hosts: [{ name: "n1", ranks: 1, addresses, port: 2000 }],
  build: { ...MPICH, ...build },
});

describe("builds", () => {
  test.for([
    [{ version: "4.0.3" }, "MPICH 4.0.3 (ch4:ucx) on x64"],
    [{ device: "ch4:ofi" }, "MPICH 4.0.2 (ch4:ofi) on x64"],
    [{ processor: "arm64" }, "MPICH 4.0.2 (ch4:ucx) on arm64"],
    [{ flavour: "openmpi", device: "" }, "Open MPI 4.0.2 on x64"],
  ] as const)("that differ in %o are named", ([difference, described]) => {
    const parts = [part("a", []), part("b", []), part("c", [], difference)];
    const message = `the MPI builds differ: a has MPICH 4.0.2 (ch4:ucx) on x64, and c has ${described}`;
    expect(() => checkBuilds(parts.slice(0, 2))).not.toThrow();
    expect(() => checkBuilds(parts)).toThrow(
      expect.objectContaining({ told: { kind: "build", parts: [0, 2], message } }),
    );
  });
});

describe("addresses", () => {
  const hosts = hostsOf([part("a", ["10.0.0.1", "10.1.0.1"]), part("b", ["10.0.0.2", "10.1.0.2"])]);

  test("each host gets its first that all reach", () => {
    expect(chooseAddresses(hosts, [{ reached: [0b11, 0b11] }, { reached: [0b10, 0b11] }])).toEqual([
      "10.1.0.1",
      "10.0.0.2",
    ]);
  });

  test("a host that each reaches at another address is named", () => {
    expect(chooseAddresses(hosts, [{ reached: [0b01, 0b11] }, { reached: [0b10, 0b11] }])).toMatchObject({
      message:
        "n1 at a has no address that all hosts reach: n1 at b cannot reach 10.0.0.1, n1 at a cannot reach 10.1.0.1",
    });
  });

  test("a pair without a connection is named with its direction", () => {
    const findings = [{ reached: [1, 1] }, { reached: [0, 1], failure: { target: 0, cause: "no route" } }];
    expect(() => checkPairs(hosts, findings)).toThrow("n1 at b cannot reach n1 at a: no route");
  });
});
