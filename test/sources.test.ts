// A head without agents, on real gmond, gmetad and Slurm.

import { afterAll, beforeAll, expect, test } from "vitest";
import type { NodeDetail, Series, SiteStatus } from "../src/contracts/api.ts";
import { describeWith, needs } from "./support/peers.ts";
import { CONTROLLER, Site, siteNeeds } from "./support/site.ts";
import { eventually } from "./support/wait.ts";

const GMETAD = "ops:8651";
const GMOND = `${CONTROLLER}:8649`;
const reading = (source: string) => ({
  default_checks: true,
  checks: [{ id: "scratch", check: "expression", fail_when: "scratch.errors > 0" }],
  ganglia: {
    source,
    nodes: "alpha[1-2]",
    every: "500ms",
    metrics: [{ name: "scratch.errors", from: "scratch_errors" }],
  },
});

describeWith([...siteNeeds(), ...["gmond", "gmetad", "gmetric"].map(needs.program)], "Ganglia as a source", () => {
  let site: Site;
  const show = async (node: string) => (await site.json<NodeDetail[]>("node", "show", node))[0];
  const gmetric = (value: number) =>
    site.lab.sh("alpha1", `gmetric -c ${site.lab.dir}/alpha/gmond.conf -n scratch_errors -t uint32 -v ${value}`);

  beforeAll(async () => {
    site = await Site.up();
    await site.lab.verb("ganglia");
    await site.init();
    site.writeConfig(reading(GMETAD));
    await site.startHead();
  });
  afterAll(() => site?.lab.down());

  test("gmetad's hosts are nodes, with readings and history", async () => {
    const meminfo = await site.lab.sh("alpha1", "cat /proc/meminfo");
    const totalBytes = Number(/MemTotal: +(\d+)/.exec(meminfo)?.[1]) * 1024;
    const node = await eventually(async () => {
      const shown = await show("alpha1");
      // Ganglia holds it as a float of 32 bits.
      expect(shown.readings["memory.total_bytes"] / totalBytes).toBeCloseTo(1, 5);
      return shown;
    }, 60_000);
    expect(node).toMatchObject({
      health: "healthy",
      facts: { "source.from": `Ganglia at ${GMETAD}`, "source.cluster": "alpha" },
    });
    expect(await site.succeed("node", "show", "alpha1")).toMatch(/probe +- +not applicable: it needs an agent/);
    const [series] = await site.json<Series[]>("metrics", "memory.total_bytes", "--nodes", "alpha1");
    expect(series.points[0][1]).toBe(node.readings["memory.total_bytes"]);
  });

  test("a value from gmetric drains the node in Slurm, and a good one resumes it", async () => {
    await site.reconfigure(reading(GMOND));
    let errors = 0;
    await eventually(async () => {
      await gmetric(++errors);
      expect((await site.inSlurm("alpha1")).reason).toMatch(/^drover: scratch: scratch.errors is \d+/);
    });
    await eventually(async () => {
      await gmetric(0);
      expect((await site.inSlurm("alpha1")).state).toBe("IDLE");
    });
    expect([site.timesDrained("alpha1"), site.timesDrained("alpha2")]).toEqual([1, 0]);
  });

  test("when gmond stops there is one alert, and the nodes are unknown and stay in service", async () => {
    const events = await site.watchEvents();
    await site.lab.verb("stop", CONTROLLER, "gmond");
    await site.untilHealth("alpha2", "unknown");
    expect((await site.json<SiteStatus>("status")).checks).toMatchObject([{ id: "ganglia:1", status: "unknown" }]);
    expect((await events()).filter(({ severity }) => severity !== "info")).toMatchObject([{ check: "ganglia:1" }]);
    expect((await site.inSlurm("alpha2")).state).toBe("IDLE");
  });
});
