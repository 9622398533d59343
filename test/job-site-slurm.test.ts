// Slurm as a directly reached site, as an ordinary user behind a prefix. The lab has no accounting here.

import { chmodSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, test } from "vitest";
import type { SiteEntry } from "../src/contracts/site-list.ts";
import { createJobSites } from "../src/jobs/sites/job-sites.ts";
import { droverJson } from "./support/drover.ts";
import {
  BROKER_OWNER,
  reportOn,
  shellOrder,
  submitOne,
  submitShell,
  untilOver,
  untilStarted,
} from "./support/job-site.ts";
import { Lab, labNeeds } from "./support/lab.ts";
import { describeWith } from "./support/peers.ts";
import { writeTree } from "./support/scratch.ts";

const PARTITIONS = [
  "PartitionName=stopped Nodes=ALL State=DOWN",
  "PartitionName=ours Nodes=ALL AllowGroups=labuser",
  "PartitionName=theirs Nodes=ALL AllowGroups=labuser2",
];

describeWith(labNeeds(), "a Slurm site", () => {
  let lab: Lab;
  beforeAll(async () => {
    lab = await Lab.up({ sites: ["alpha"], slurmConf: PARTITIONS.join("\n") });
    await lab.verb("start", "alpha-ctl", "sshd");
  });
  afterAll(() => lab?.down());

  const entry = (exec: string[]): SiteEntry => ({ name: "alpha", batch: "slurm", exec, node: lab.node });
  const siteBehind = (exec: string[], workdir?: string) =>
    createJobSites({ home: "/nowhere", config: () => ({ name: "here", sites: [{ ...entry(exec), workdir }] }) }).open(
      "alpha",
      BROKER_OWNER,
    );
  const asLabuser = (env: Record<string, string> = {}) => lab.prefix("alpha-ctl", { user: "labuser", env });
  /** A site at which this script stands before Slurm's sbatch. */
  const wrappingSbatch = (name: string, script: string) => {
    const folder = join(lab.share, name);
    writeTree(folder, { sbatch: `#!/bin/sh\nPATH=\${PATH#*:}\n${script}\n` });
    for (const path of [folder, join(folder, "sbatch")]) chmodSync(path, 0o755);
    return siteBehind([...asLabuser(), "sh", "-c", `PATH=${folder}:$PATH exec "$@"`, "sh"]);
  };

  test.concurrent("over ssh a job runs on the host that it matched, and its folder is cleaned", async ({ expect }) => {
    const site = siteBehind([...lab.prefix("ops", { user: "labuser" }), "ssh", "alpha-ctl"]);
    const parts = { hostlist: "alpha2", files: { in: "text\n" }, outputs: ["out"] };
    const id = await submitShell(site, "(id -un; hostname; pwd; cat in) >out", parts);
    expect(await untilOver(site, id)).toMatchObject({ batch: "completed", record: { hosts: "alpha2" } });
    const folder = `/srv/labuser/.drover/jobs/${id}`;
    expect(await text(await site.readOutput(id, "out"))).toBe(`labuser\nalpha2\n${folder}/work\ntext\n`);
    await site.clean([id]);
    expect((await lab.exec("alpha-ctl", ["test", "-e", folder])).status).toBe(1);
  });

  test.concurrent("a job gets what it asks for, whatever the user's variables say", async ({ expect }) => {
    const env = {
      SBATCH_WAIT: "1",
      SBATCH_ARRAY_INX: "1-3",
      SBATCH_REQUEUE: "1",
      SQUEUE_STATES: "CD",
      SLURM_CLUSTERS: "x",
    };
    const site = siteBehind(asLabuser(env));
    const resources = {
      cpus: 4,
      cpusAHost: 2,
      wallSeconds: 61,
      memoryBytes: 100 << 20,
      wholeNodes: true,
      account: "phys",
    };
    const [order, open] = shellOrder("true", { queue: "stopped", resources });
    const batchId = await submitOne(site, order, open);
    const shown = (await lab.sh("alpha-ctl", `scontrol show job ${batchId}`)).split(/\s+/);
    const wanted =
      "Requeue=0 NumNodes=2-2 NumTasks=4 TimeLimit=00:02:00 MinMemoryNode=100M OverSubscribe=NO Account=phys";
    expect(shown).toEqual(expect.arrayContaining([`JobName=drover-${order.id}`, ...wanted.split(" ")]));
    expect(shown.join()).not.toContain("ArrayJobId");
    expect(await reportOn(site, order.id)).toMatchObject({ batch: "pending", batchId, claim: "none" });
    await site.cancel([{ id: order.id, batchId }]);
    expect(await untilOver(site, order.id)).toMatchObject({ batch: "cancelled", claim: "revoked" });
  });

  test.concurrent("a job whose id was lost is found, not submitted again, and cancelled", async ({ expect }) => {
    const site = wrappingSbatch("lossy", 'sbatch "$@" >/dev/null; echo "Socket timed out" >&2; exit 1');
    const [order, open] = shellOrder("sleep 100");
    await expect(submitOne(site, order, open)).rejects.not.toHaveProperty("fault");
    const batchId = await submitOne(site, order, open);
    expect(await lab.sh("alpha-ctl", `squeue -h -t all -n drover-${order.id} -o %A`)).toBe(`${batchId}\n`);
    await untilStarted(site, order.id);
    expect(await site.revoke([order.id])).toEqual(["runner"]);
    await site.cancel([{ id: order.id, batchId: null }]);
    expect(await untilOver(site, order.id)).toMatchObject({ batch: "cancelled" });
  });

  test.concurrent("a banner and the cluster's name around the id do no harm", async ({ expect }) => {
    const site = wrappingSbatch("chatty", 'echo "sbatch: charged 500 hours"; echo "$(sbatch "$@");alpha"');
    const [order, open] = shellOrder("exit 4");
    expect(await submitOne(site, order, open)).toMatch(/^\d+;alpha$/);
    expect(await untilOver(site, order.id)).toMatchObject({ batch: "failed", record: { end: { exitCode: 4 } } });
  });

  test.concurrent("a workdir may have any name, and one that the nodes lack is named as the cause", async ({
    expect,
  }) => {
    const [odd, unshared] = ["~/$USER's %j", "/dev/shm/jobs"].map((workdir) => siteBehind(asLabuser(), workdir));
    const [ran, lost] = await Promise.all(
      [odd, unshared].map(async (site) => untilOver(site, await submitShell(site, "true"))),
    );
    expect(ran.batch).toBe("completed");
    expect(lost).toMatchObject({ claim: "none", detail: expect.stringContaining("is /dev/shm/jobs shared") });
  });

  test.concurrent("a full disk is the site's fault, and is no hindrance to cleaning", async ({ expect }) => {
    await lab.sh("alpha-ctl", "mkdir /srv/small; mount -t tmpfs -o size=2m,mode=1777 none /srv/small");
    const site = siteBehind(asLabuser(), "/srv/small");
    const big = submitShell(site, "true", { id: "toobig-1", files: { big: Buffer.alloc(3 << 20) } });
    await expect(big).rejects.toMatchObject({ fault: "site", message: expect.stringContaining("no space left") });
    await lab.sh("alpha-ctl", "head -c 3M /dev/zero >/srv/small/filler || true");
    await site.clean(["toobig-1"]);
    expect(await lab.sh("alpha-ctl", "ls /srv/small")).toBe("filler\n");
  });

  test.concurrent("refusals say whose fault they are, and a forgotten job is absent", async ({ expect }) => {
    const site = siteBehind(asLabuser());
    await expect(submitShell(site, "true", { resources: { memoryBytes: 2 ** 40 } })).rejects.toHaveProperty(
      "fault",
      "job",
    );
    await expect(submitShell(site, "true", { queue: "none" })).rejects.toHaveProperty("fault", "site");
    await expect(submitShell(site, "true", { queue: "theirs", id: "keptout-1" })).rejects.toHaveProperty(
      "fault",
      "owner",
    );
    expect(await lab.sh("alpha-ctl", "ls /srv/labuser/.drover/jobs")).not.toContain("keptout-1");
    expect(await site.poll([{ id: "forgotten-1", batchId: "99999" }])).toMatchObject([
      { batch: "absent", claim: "none" },
    ]);
  });

  test.concurrent("`site list` shows the queues as this user meets them", async ({ expect }) => {
    const home = join(lab.share, "home");
    writeTree(home, { "drover.yaml": JSON.stringify({ batch: "local", sites: [entry(asLabuser())] }) });
    const [, alpha] = await droverJson(["site", "list"], { env: { DROVER_HOME: home } });
    expect(alpha).toMatchObject({ source: "direct", freshness: "fresh", slots: 8 });
    expect(alpha.mpi.join()).toMatch(/MPICH.*OPENMPI/);
    const statuses = alpha.queues.map(({ name, status }: Record<string, string>) => `${name} ${status}`);
    expect(statuses.sort()).toEqual(["main production", "ours production", "stopped queueing", "theirs closed"]);
  });
});
