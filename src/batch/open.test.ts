import { chmodSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { scratchDir } from "../../test/support/scratch.ts";
import { openBatchSystem } from "./open.ts";
import { pbsIsConfigured } from "./pbs/installation.ts";
import { slurmIsConfigured } from "./slurm/detect.ts";

afterEach(() => vi.unstubAllEnvs());

test("the configured kind wins over what is detected", async () => {
  vi.stubEnv("SLURM_CONF", "/opt/slurm.conf");
  expect((await openBatchSystem({})).name).toBe("slurm");
  const local = await openBatchSystem({ kind: "local" });
  expect([local.name, await local.nodes(), await local.partitions(), await local.jobs()]).toEqual([
    "local",
    [],
    [],
    [],
  ]);
  await expect(local.drain(["n1"], "why")).rejects.toThrow("cannot drain: there is no batch system");
  await expect(local.resume(["n1"])).rejects.toThrow("cannot resume: there is no batch system");
});

test("an installed client counts only with a configuration", () => {
  const prefix = scratchDir({ "bin/scontrol": "" });
  chmodSync(join(prefix, "bin/scontrol"), 0o755);
  vi.stubEnv("PATH", join(prefix, "bin"));
  expect(slurmIsConfigured({}, scratchDir())).toBe(false);
  expect(slurmIsConfigured({ SLURMD_NODENAME: "n1" }, scratchDir())).toBe(true);
  for (const folder of ["etc/slurm", "run/slurm/conf", `${prefix}/etc`]) {
    expect(slurmIsConfigured({}, scratchDir({ [`${folder}/slurm.conf`]: "" })), folder).toBe(true);
  }
});

test("PBS needs its client and a server's name, and yields to Slurm", async () => {
  const prefix = scratchDir({ "bin/pbsnodes": "" });
  chmodSync(join(prefix, "bin/pbsnodes"), 0o755);
  vi.stubEnv("PATH", "");
  expect(pbsIsConfigured({}, scratchDir({ "etc/pbs.conf": `PBS_SERVER=h\r\nPBS_EXEC=${prefix}\r\n` }))).toBe(true);
  expect(pbsIsConfigured({ PBS_EXEC: prefix }, scratchDir())).toBe(false);
  vi.stubEnv("PATH", join(prefix, "bin"));
  expect(pbsIsConfigured({}, scratchDir({ "var/spool/torque/server_name": "h" }))).toBe(true);
  vi.stubEnv("PBS_DEFAULT", "h");
  expect((await openBatchSystem({})).name).toBe("pbs");
  vi.stubEnv("SLURM_CONF", "/opt/slurm.conf");
  expect((await openBatchSystem({})).name).toBe("slurm");
});
