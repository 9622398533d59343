// A failed probe's way to the commands of someone with a broker of their own.

import { afterAll, expect, test } from "vitest";
import { keepVerdicts } from "../src/info/verdicts/folder.ts";
import { Researcher } from "./support/own-broker.ts";
import { FAILED, jobProbeResult, PASSED } from "./support/probe-verdicts.ts";
import { eventually } from "./support/wait.ts";

const ann = new Researcher();
afterAll(() => ann.leave());

test("an MPI job waits while the probe is CRITICAL, and runs once it passes", async () => {
  const probe = (openmpi: typeof PASSED | typeof FAILED) =>
    keepVerdicts(ann.home, jobProbeResult("simple", { openmpi }, { endedAt: new Date().toISOString() }));
  const cause = "the simple probe is CRITICAL for Open MPI (stage compile";
  ann.configure("site: alpha\n");
  const jdl = ann.describe("solver", "if false; then mpirun.openmpi ./solver; fi", "CpuNumber = 2;");
  probe(FAILED);

  const [listed, matched] = await Promise.all([ann.run("site", "list"), ann.run("job", "match", jdl)]);
  expect(listed.stdout).toMatch(/PROBES\n.*CRITICAL \(simple\)/);
  expect(listed.stderr).toContain(`alpha: ${cause}`);
  expect(matched.stdout).toContain(`needs Open MPI that passes its probes, but ${cause}`);

  const { id } = await ann.json("job", "submit", jdl);
  await eventually(async () => expect((await ann.run("job", "why", id)).stdout).toContain(cause));
  probe(PASSED);
  await eventually(async () => expect(await ann.json("job", "status", id)).toMatchObject({ state: "done" }));

  probe(FAILED);
  await eventually(async () => expect((await ann.json("job", "match", jdl)).matches).toHaveLength(0));
  ann.configure("site: alpha\nbroker: { ignore_probes: true }\n");
  expect((await ann.json("job", "match", jdl)).matches).toHaveLength(1);
});
