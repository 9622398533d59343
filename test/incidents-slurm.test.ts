// Incidents against a real Slurm: its topology is read, and its partition is paused and resumed.

import { afterAll, beforeAll, expect, test } from "vitest";
import type { IncidentDetail, IncidentRecord } from "../src/contracts/incidents.ts";
import { describeWith } from "./support/peers.ts";
import { CONTROLLER, NODES, Site, siteNeeds } from "./support/site.ts";
import { evaluate, installDriver } from "./support/slurm-driver.ts";
import { eventually } from "./support/wait.ts";

const MOUNT = "/run/project";
const SOURCE = "files1:/project";
const TOPOLOGY = `SwitchName=leaf1 Nodes=alpha1
SwitchName=leaf2 Nodes=alpha2
SwitchName=spine Switches=leaf[1-2]
`;

describeWith(siteNeeds(), "incidents on Slurm", () => {
  let site: Site;
  const ctl = (script: string, input?: string) => site.lab.sh(CONTROLLER, script, { input });
  const partition = async () => /State=(\w+)/.exec(await ctl("scontrol show partition main"))?.[1];
  const untilPartition = (state: string) => eventually(async () => expect(await partition()).toBe(state));
  // A tmpfs in each host's own mount namespace stands in for the server's export.
  const mount = (node: string) =>
    site.lab.sh(node, `mkdir -p ${MOUNT} && mount -t tmpfs -o size=1M ${SOURCE} ${MOUNT}`);

  beforeAll(async () => {
    site = await Site.up();
    for (const node of NODES) await mount(node);
    await site.start({
      checks: [{ id: "project", check: "filesystem", mount: MOUNT, source: SOURCE, repair: ["reboot"] }],
      incidents: { pause_partitions: ["main"], gather: "1m", recovery: "2s" },
    });
  });
  afterAll(() => site?.lab.down());

  test("an outage pauses the partition across a crash of the head, reboots nobody, and the waiting job then runs", async () => {
    const boots = NODES.map((node) => site.lab.boots(node));
    for (const node of NODES) await site.lab.sh(node, `umount ${MOUNT}`);
    await untilPartition("DOWN");
    const job = (await ctl("sbatch --parsable --chdir=/ -o /dev/null --wrap true")).trim();
    await eventually(async () => expect(await ctl(`squeue -h -j ${job} -o %r`)).toContain("PartitionDown"));

    await site.stop(CONTROLLER, "SIGKILL");
    await site.startHead();
    await eventually(async () =>
      expect(await site.succeed("status")).toMatch(
        /Incident +file system \/run\/project \(files1\): open.*main is paused/,
      ),
    );
    expect(await site.succeed("node", "why", "alpha1")).toContain("repairs are suspended for incident 1");
    expect(await site.succeed("incident", "ack", "1", "--comment", "on my way")).toMatch(/Acknowledged +by root/);
    await site.succeed("incident", "resume", "1", "main");
    await site.rounds("alpha1", 4);
    expect(await partition()).toBe("UP");
    await site.succeed("incident", "pause", "1", "main");
    expect(await partition()).toBe("DOWN");
    expect(await site.drover("incident", "pause", "1", "mian")).toMatchObject({ status: 2 });
    expect(await site.drover("incident", "show", "one")).toMatchObject({ status: 2 });

    for (const node of NODES) await mount(node);
    await untilPartition("UP");
    await eventually(async () => expect(await ctl(`scontrol show job ${job}`)).toContain("JobState=COMPLETED"));
    expect(await site.json<IncidentRecord[]>("incident", "list")).toMatchObject([{ id: 1, state: "closed" }]);
    const { timeline } = await site.json<IncidentDetail>("incident", "show", "1");
    expect(timeline.map(({ type }) => type)).not.toContain("repair.step");
    expect(NODES.map((node) => site.lab.boots(node))).toEqual(boots);
    expect(site.head.output()).not.toContain("cannot be read");
    const shown = await site.succeed("incident", "show", "1");
    expect(shown).toMatch(/alpha\[1-2\] +info +repair.suspended/);
  });

  test("the switches of topology.conf are read with all their nodes", async () => {
    await installDriver(site.lab);
    expect(await evaluate(site.lab, "batch.switches()")).toEqual([]);
    await site.lab.verb("stop", CONTROLLER, "slurmctld", "TERM");
    await ctl("echo TopologyPlugin=topology/tree >>/etc/slurm/slurm.conf; cat >/etc/slurm/topology.conf", TOPOLOGY);
    await site.lab.verb("start", CONTROLLER, "slurmctld");
    await eventually(async () =>
      expect(await evaluate(site.lab, "batch.switches()")).toEqual([
        { name: "leaf1", nodes: ["alpha1"] },
        { name: "leaf2", nodes: ["alpha2"] },
        { name: "spine", nodes: ["alpha1", "alpha2"] },
      ]),
    );
  });
});
