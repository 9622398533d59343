// The inventory of this very machine through `drover up`, and of the simulated cluster.

import { execFileSync } from "node:child_process";
import { chmodSync, writeFileSync } from "node:fs";
import { release } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { findProgram } from "../src/base/programs.ts";
import type { GroupDiff, NodeInventory } from "../src/contracts/inventory.ts";
import { drover, droverJson, startDaemon } from "./support/drover.ts";
import { describeWith, needs } from "./support/peers.ts";
import { scratchDir } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

const saying = (text: string): string => `#!/bin/sh\necho '${text}'\n`;
const outputOf = (program: string, ...words: string[]): string =>
  execFileSync(findProgram(program) ?? program, words, { encoding: "utf8" });

describeWith(["dpkg-query", "slurmd", "mpirun.openmpi"].map(needs.program), "on this machine", () => {
  test("it is read, a change is kept and told, and a failure is no removal", async () => {
    const home = scratchDir({
      "drover.yaml": "batch: local\ninterval: 1s\ninventory: { packages: [dpkg, no-such-package] }\n",
      "bin/ofed_info": saying("OFED-1:"),
    });
    const ofedInfo = join(home, "bin/ofed_info");
    chmodSync(ofedInfo, 0o755);
    const env = { DROVER_HOME: home, PATH: `${home}/bin:${process.env.PATH}` };
    const up = startDaemon(["up", "--listen", "127.0.0.1:0"], { env });
    onTestFinished(async () => void (await up.stop()));
    const [, node = ""] = await up.waitFor(/is watching (\S+)\. /);
    const inventory = (...words: string[]) => drover(["inventory", ...words], { env });

    const values = await eventually(async () => {
      const [{ items }]: [NodeInventory] = await droverJson(["inventory", "show", node], { env });
      expect(items.map(({ key }) => key)).toContain("drover.version");
      return Object.fromEntries(items.map(({ key, value }) => [key, value]));
    });
    expect(values).toMatchObject({
      "os.kernel": release(),
      "cpu.threads": expect.stringMatching(/^\d+$/),
      "package.dpkg": outputOf("dpkg-query", "-W", "dpkg").trim().split("\t")[1],
      "batch.slurm": outputOf("slurmd", "-V").trim().split(" ")[1],
      "mpi./usr/bin/mpirun.openmpi": outputOf("ompi_info", "--version").split("\n")[0]?.replace(" v", " "),
      "driver.ofed": "OFED-1",
    });
    expect(Object.keys(values).join()).not.toMatch(/boot|no-such-package/);

    writeFileSync(ofedInfo, saying("=1+1"));
    expect(await inventory("refresh", node)).toMatchObject({ status: 0 });
    writeFileSync(ofedInfo, "#!/bin/sh\nexit 3\n");
    expect((await inventory("refresh", node)).stdout).toMatch(/read, except for .*driver\.ofed/);
    expect((await inventory("show", node, "--key", "driver.ofed")).stdout).toMatch(
      /driver\.ofed {2}=1\+1 .*Not read: driver\.ofed \(ofed_info exited with status 3\)/s,
    );
    expect((await inventory("history", "--key", "driver", "--since", "1h", "--csv")).stdout).toMatch(
      /^time,node,key,from,to\n[^\n]+,driver\.ofed,OFED-1,'=1\+1\n$/,
    );
    await eventually(async () =>
      expect(await droverJson(["events", "--type", "inventory"], { env })).toMatchObject([
        { node, message: expect.stringContaining("driver.ofed changed from OFED-1 to =1+1") },
      ]),
    );
    expect(await inventory("show", "nosuch")).toMatchObject({
      status: 2,
      stderr: "drover: there is no node called nosuch\n",
    });
  });
});

test("the demo has a few odd nodes", async () => {
  const env = { DROVER_HOME: scratchDir() };
  const demo = startDaemon(["demo", "--nodes", "16", "--listen", "127.0.0.1:0"], { env });
  onTestFinished(async () => void (await demo.stop()));
  await demo.waitFor(/ready/);
  await eventually(async () => {
    const groups: GroupDiff[] = await droverJson(["inventory", "diff", "--key", "bios,driver.nvidia"], { env });
    expect(groups).toMatchObject([
      { group: "cpu", count: 12, differences: [{ key: "bios.version", others: [{ nodes: "cpu03" }] }] },
      { group: "gpu", count: 4, differences: [{ key: "driver.nvidia", others: [{ nodes: "gpu02" }] }] },
    ]);
  });
  expect((await drover(["inventory"], { env })).stdout).toMatch(/^bios\.version +2\.4\.1 +15 +cpu\[01-02,04-12\],gpu/m);
});

test("a name that is no package's is refused, with its place", async () => {
  const env = { DROVER_HOME: scratchDir({ "drover.yaml": "inventory:\n  packages: [glibc, --root=/]\n" }) };
  const { status, stderr } = await drover(["config", "check"], { env });
  expect([status, stderr]).toEqual([2, expect.stringMatching(/drover\.yaml:2:\d+: .*the name of one package/)]);
});
