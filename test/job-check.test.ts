import { join } from "node:path";
import { expect, test } from "vitest";
import { drover, droverJson } from "./support/drover.ts";
import { scratchDir } from "./support/scratch.ts";

const jdl = (text: string) => join(scratchDir({ "a.jdl": text }), "a.jdl");

test("job check gives the jobs and warnings, though the inputs are not there", async () => {
  const path = jdl(`Executable = "solver"; InputSandbox = "solver"; Arguments = "'a b' %s"; Parameters = 2;
    NumberOfProcessors = 4; Priority = 1;`);
  expect(await droverJson(["job", "check", path])).toMatchObject({
    type: "parametric",
    submittable: true,
    jobs: Array(2).fill({ executable: "solver", arguments: ["a b", "1"], cpus: 4, hosts: 1 }),
    warnings: [`${path}:2:29: Priority is ignored: only DIRAC acts on it`],
  });
});

test("job check keeps warnings apart, and other people's text off the terminal", async () => {
  const path = jdl('Executable = "/bin/echo"; Arguments = "\\033[2J"; Colour = 1;');
  const { status, stdout, stderr } = await drover(["job", "check", path, "--dialect", "dirac"]);
  expect([status, stderr]).toEqual([0, `${path}:1:50: Colour is ignored: Drover does not know it\n`]);
  expect(stdout).toMatch(/a job in DIRAC's dialect\nName +a\nCommand +\/bin\/echo ' \[2J'\n/);
});

test("job check exits with 2 for a fault, and names its place", async () => {
  const path = jdl('Executable = "/bin/true"\nCpuNumber = 2;');
  const stderr = `${path}:1:25: a ; is missing here, before CpuNumber\n`;
  expect(await drover(["job", "check", path])).toEqual({ status: 2, stdout: "", stderr });
});
