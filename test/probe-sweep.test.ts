// `drover probe sweep` on four nodes of the lab's Slurm, of which one really breaks MPI or really is slow.

import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import type { SweepResult } from "../src/contracts/probe-sweep.ts";
import { describeWith, needs } from "./support/peers.ts";
import { CONTROLLER, Site, siteNeeds } from "./support/site.ts";
import { eventually } from "./support/wait.ts";

const NODES = ["alpha1", "alpha2", "alpha3", "alpha4"];
// However loaded the machine is, a sound pair is far faster than the throttled one, and is compared with no other.
const SWEEP = { flavour: "openmpi", tolerance: "100%", latency_factor: 1e9, min_bandwidth: "12MB/s" };

describeWith([...siteNeeds(), needs.program("tc")], "drover probe sweep", () => {
  let site: Site;
  const sh = (host: string, script: string) => site.lab.sh(host, script);
  /** While it exists, a pair stays in its first stage. */
  const hold = () => join(site.lab.share, "hold");
  const asUser = (...words: string[]) => {
    const argv = [...site.lab.drover, "--config", join(site.lab.share, "user.yaml"), "probe", "sweep", ...words];
    return [CONTROLLER, argv, { user: "labuser" }] as const;
  };
  const leftOnNodes = () => Promise.all(NODES.map((node) => sh(node, "ls -A /tmp | grep -E 'drover|ompi' || true")));
  const expectNothingLeft = async () => {
    expect(await sh(CONTROLLER, "squeue -h; scontrol show res")).toBe("No reservations in the system\n");
    expect(await leftOnNodes()).toEqual(["", "", "", ""]);
  };

  beforeAll(async () => {
    site = await Site.up({ lab: { nodes: 4 } });
    writeFileSync(join(site.lab.share, "user.yaml"), JSON.stringify({ probes: { sweep: SWEEP } }));
    // The lab's hosts share two cores, on which ranks that spin would starve each other.
    const settings = `export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_hwloc_base_binding_policy=none
      while [ -e ${hold()} ]; do sleep 0.1; done`;
    for (const node of NODES)
      await sh(node, `mkdir /etc/mpi-start; echo '${settings}' >/etc/mpi-start/mpi-config.local`);
  });
  afterAll(() => site?.lab.down());

  test("without a head, an ordinary user is told which node breaks MPI", async () => {
    const library = "$(readlink -f /usr/lib/*/libmpi.so.40)";
    await sh("alpha2", `mount --bind /dev/null ${library}`);
    const { status, stdout } = await site.lab.exec(...asUser());
    await sh("alpha2", `umount ${library}`);
    expect(stdout).toMatch(
      /^CRITICAL: alpha2 breaks MPI; 3 nodes passed in [34] rounds \| passed=3 broken=1 .*bandwidth=\d+B\n/,
    );
    expect(stdout).toMatch(/\nCRITICAL: alpha2 fails with alpha\[.*\nOutput with alpha2, stage \w+:\n> /);
    expect(status).toBe(2);
    expect((await site.inSlurm("alpha2")).state).toBe("IDLE");
    await expectNothingLeft();
  });

  test("it leaves a user's node alone, and nothing behind when it is stopped", async () => {
    const job = await sh(CONTROLLER, "sbatch --parsable -w alpha4 -o /dev/null --wrap 'sleep 600'");
    await eventually(async () => expect((await site.inSlurm("alpha4")).state).toBe("MIXED"));
    writeFileSync(hold(), "");
    onTestFinished(() => rmSync(hold()));
    const sweep = site.lab.spawn(...asUser("--flavour", "mpich"));
    await eventually(async () => expect((await leftOnNodes()).join("")).toContain("drover-sweep"));
    expect(await sh(CONTROLLER, "squeue -h -u labuser -o %N")).toMatch(/^alpha\[[1-3][-,][1-3]\]\n$/);
    await sweep.signal("SIGINT");
    expect([(await sweep.exited).status, sweep.output()]).toEqual([3, "UNKNOWN: stopped by SIGINT\n"]);
    await sh(CONTROLLER, `scancel ${job}`);
    await eventually(expectNothingLeft);
  });

  test("with a head, a slow node is drained, and resumed once it passes again", async () => {
    await site.init();
    site.writeConfig({ probes: { sweep: SWEEP } });
    await site.enroll("alpha3");
    await site.startHead();
    await site.startAgent("alpha3");
    await site.untilHealth("alpha3", "healthy");

    await sh("alpha3", "tc qdisc add dev eth0 root tbf rate 24mbit burst 64k latency 2s");
    const slow = await site.drover("probe", "sweep");
    expect([slow.status, slow.stdout]).toEqual([
      1,
      expect.stringMatching(/^WARNING: alpha3 slows MPI; 3 nodes passed/),
    ]);
    expect(await site.untilDrained("alpha3")).toMatch(/^drover: mpi-slow: openmpi is slow with .*: bandwidth is /);
    await eventually(async () => {
      expect(await site.succeed("node", "why", "alpha3")).toContain(
        "`drover probe sweep --nodes alpha3` tries that now",
      );
    });
    expect((await site.drover("probe", "sweep", "--last")).status).toBe(1);

    await sh("alpha3", "tc qdisc del dev eth0 root");
    const mended = await site.json<SweepResult>("probe", "sweep", "--nodes", "alpha3");
    expect(mended).toMatchObject({ status: "OK", nodes: [{ node: "alpha3", verdict: "passed" }] });
    await site.untilResumed("alpha3");
    await site.untilHealth("alpha3", "healthy");
    await eventually(expectNothingLeft);
  });
});
