// `drover site list` with sites that never answer, as behind a connection that died in a laptop's sleep.

import { expect, onTestFinished, test } from "vitest";
import { Researcher } from "./support/own-broker.ts";

test("it exits once it has given them up", async () => {
  const ann = new Researcher();
  onTestFinished(() => ann.leave());
  const silent = ["sh", "-c", `while [ -d ${ann.dir} ]; do sleep 0.2; done`];
  const sites = [{ name: "alpha", batch: "slurm", exec: silent }];
  ann.configure(`directory: { timeout: 1s }\nsites: ${JSON.stringify(sites)}\n`);
  const listed = await ann.run("site", "list");
  expect([listed.status, listed.stderr]).toEqual([0, expect.stringContaining("alpha: no answer within 1s")]);
});
