// The InfiniBand check against ibsim, OpenSM and the real ibstat and perfquery.

import { execFile, spawn } from "node:child_process";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { drover } from "./support/drover.ts";
import { stand, standInPrograms } from "./support/fabric-stand.ts";
import { describeWith, needs } from "./support/peers.ts";
import { scratchDir } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

const NETWORK = `Switch 4 "Switch1"\n[1] "Hca1"[1]\n\nHca 1 "Hca1"\n[1] "Switch1"[1]\n`;
const PROGRAMS = ["ibsim", "ibsim-run", "opensm", "ibstat", "perfquery"];

describeWith(PROGRAMS.map(needs.program), "a simulated fabric", () => {
  test("a port comes up, has errors, and loses its cable", async () => {
    const folder = scratchDir({
      network: NETWORK,
      "drover.yaml": "default_checks: false\nchecks:\n  - { id: ib, check: infiniband, source: ibstat, rate: 200 }\n",
    });
    // A socket of its own keeps this simulator apart from any other.
    vi.stubEnv("IBSIM_SOCKNAME", `drover${process.pid}`);
    vi.stubEnv("SIM_HOST", "Hca1");
    const simulator = spawn("ibsim", ["-s", "network"], { cwd: folder, stdio: ["pipe", "pipe", "ignore"] });
    onTestFinished(() => void simulator.kill());
    await new Promise((resolve) => simulator.stdout.on("data", (text) => /ready/.test(text) && resolve(text)));
    const tell = (command: string) => simulator.stdin.write(`${command}\n`);
    const simulated = (name: string) => `PATH=/usr/sbin:/usr/bin:/bin exec ibsim-run ${name} "$@"`;
    standInPrograms({ ibstat: simulated("ibstat"), perfquery: simulated("perfquery") });
    const { verdict, sample } = stand({ check: "infiniband", source: "ibstat", max_errors: 10 }, folder);

    expect(await verdict()).toMatch(/^critical: .*ibsim0:1 is INIT \(LinkUp, waiting for a subnet manager\)/);
    const env = { ...process.env, OSM_TMP_DIR: folder, OSM_CACHE_DIR: folder };
    await promisify(execFile)("ibsim-run", ["/usr/sbin/opensm", "-o", "-f", "opensm.log"], { cwd: folder, env });
    expect(await verdict()).toBe("ok: ibsim0:1 is active at 10 Gb/s");
    await sample("infiniband");

    const { status, stdout } = await drover(["check", "--config", `${folder}/drover.yaml`]);
    expect(stdout).toContain("expected 1 active port at 200 Gb/s, found 0: ibsim0:1 is active at 10 Gb/s");
    expect(status).toBe(2);

    tell('PerformanceSet "Hca1"[1] PortCounters.SymbolErrorCounter=42');
    await eventually(async () =>
      expect(await verdict()).toBe("critical: ibsim0:1 had 42 errors (symbol_error) within 10m (limit 10)"),
    );
    expect(await sample("infiniband")).toHaveProperty(
      ["instances", "ibsim0:1", "errors_per_second"],
      expect.toSatisfy((rate) => rate > 0),
    );

    tell('Unlink "Hca1"');
    await eventually(async () => expect(await verdict()).toMatch(/^critical: .*ibsim0:1 is DOWN/));
  });
});
