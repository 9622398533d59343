// The porter before the PBS stand-in's programs. The test runs the job's script, as a node of PBS would.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { userName } from "../src/base/home.ts";
import { createJobSites } from "../src/jobs/sites/job-sites.ts";
import { BROKER_OWNER, shellOrder, submitOne } from "./support/job-site.ts";
import { installPbs } from "./support/pbs.ts";
import { pbsSite } from "./support/pbs-stand-in.ts";
import { scratchDir } from "./support/scratch.ts";

test("qsub gets a script that runs the attempt, and the outcome outlasts the server's memory", async () => {
  const pbs = installPbs(pbsSite("openpbs", { caller: userName() }));
  const workdir = scratchDir();
  const sites = [
    { name: "pbs", batch: "pbs", workdir, exec: ["env", `PBS_CONF_FILE=${pbs.prefix}/pbs.conf`] } as const,
  ];
  const site = createJobSites({ home: "/nowhere", config: () => ({ name: "here", sites }) }).open("pbs", BROKER_OWNER);
  const [order, open] = shellOrder("cat in", { queue: "workq", files: { in: "text" } });
  const batchId = await submitOne(site, order, open);
  expect(pbs.read().jobs[batchId].Output_Path).toBe(`head:${workdir}/${order.id}/batch.log`);

  execFileSync("/bin/sh", [join(pbs.prefix, batchId)], {
    cwd: "/",
    env: { PATH: "/usr/bin:/bin", PBS_JOBID: batchId },
  });
  pbs.change({ jobs: {} });
  const [report] = await site.poll([{ id: order.id, batchId }]);
  expect(report).toMatchObject({ batch: "absent", claim: "runner", record: { end: { kind: "exited", exitCode: 0 } } });
  expect(await text(await site.readLog(order.id, "stdout", 0))).toBe("text");
});
