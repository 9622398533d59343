// The built program and its sudo helper on stand-ins for the commands of OpenPBS and TORQUE.

import { spawnSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { drover, droverJson, startDaemon } from "./support/drover.ts";
import { installPbs } from "./support/pbs.ts";
import { type PbsSite, pbsSite } from "./support/pbs-stand-in.ts";
import { describeWith, needs, REPOSITORY } from "./support/peers.ts";
import { scratchDir, writeTree } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

const NODE = "n1.example.org";
const FAULT = "a message that is longer than the 79 characters at which OpenPBS would cut it, # and; more";

describe.each([
  ["openpbs", "OpenPBS", "comment"],
  ["torque", "TORQUE", "note"],
] as const)("%s", (flavour, title, noteKey) => {
  function setUp(settings: string) {
    const pbs = installPbs(pbsSite(flavour, { nodes: { [NODE]: { state: "free" } } }));
    const home = scratchDir();
    const fault = join(home, "fault");
    const check = { id: "flag", check: "command", run: ["sh", "-c", `! cat ${fault} 2>/dev/null || exit 2`] };
    writeTree(home, { "drover.yaml": `${settings}\ndefault_checks: false\nchecks: [${JSON.stringify(check)}]\n` });
    const found = flavour === "torque" ? { PBS_DEFAULT: "localhost" } : { PBS_CONF_FILE: `${pbs.prefix}/pbs.conf` };
    const path = flavour === "torque" ? `${pbs.prefix}/bin:${process.env.PATH}` : process.env.PATH;
    const env = { DROVER_HOME: home, DROVER_NODE: "n1", PATH: path, ...found };
    return { pbs, env, fault, node: () => pbs.read().nodes[NODE] };
  }

  test("a failing node goes offline and comes back, but a person's note is kept", async () => {
    const { pbs, env, fault, node } = setUp("batch: pbs\ninterval: 300ms\nrepair: { mode: act }");
    const up = startDaemon(["up", "--listen", "127.0.0.1:0"], { env });
    onTestFinished(() => up.stop());
    await up.waitFor(/ready/);
    const shows = (expected: object) =>
      eventually(async () => expect(await droverJson(["node", "list"], { env })).toMatchObject([expected]));
    await shows({ name: "n1", health: "healthy", batchState: "idle" });

    writeFileSync(fault, FAULT);
    await eventually(() => expect(node()).toEqual({ state: "offline", [noteKey]: `drover: flag: ${FAULT}` }));
    rmSync(fault);
    await eventually(() => expect(node()).toEqual({ state: "free" }));

    const foreign = { state: "offline", [noteKey]: 'replace "DIMM" 3' };
    pbs.change({ nodes: { [NODE]: foreign } });
    await shows({ batchState: "drained", reason: 'replace "DIMM" 3' });
    writeFileSync(fault, FAULT);
    await shows({ conditions: [{ id: "flag" }] });
    rmSync(fault);
    await shows({ conditions: [] });
    expect(await up.stop()).toBe(0);
    expect(node()).toEqual(foreign);
  });

  test("it is detected, and init and doctor speak of PBS", async () => {
    const { pbs, env } = setUp("repair: { mode: act, helper: /no/helper }");
    const { stdout } = await drover(["init", "--site", "a", "--address", "localhost", "--user", "ops"], { env });
    expect(stdout).toContain("set server operators += ops@");
    expect(stdout).not.toContain("Slurm");
    const doctor = async () => (await drover(["doctor"], { env })).stdout;
    expect(await doctor()).toContain(`${title} has 1 node, and this account may drain them`);
    pbs.change({ privileged: false });
    expect(await doctor()).toMatch(/has 1 node, but .* is not a PBS operator/);
  });

  describeWith([needs.root()], "the sudo helper", () => {
    function installHelper(parts: Partial<PbsSite>) {
      const pbs = installPbs(pbsSite(flavour, parts));
      // A copy that reads its settings from the test's folder.
      const script = readFileSync(join(REPOSITORY, "libexec/drover-helper"), "utf8");
      const helperFile = join(pbs.prefix, "helper");
      writeFileSync(helperFile, script.replace("=/etc/drover/", `=${pbs.prefix}/`));
      writeFileSync(join(pbs.prefix, "helper.conf"), `PATH=${pbs.prefix}/bin\n`, { mode: 0o644 });
      return { pbs, run: (...words: string[]) => spawnSync("sh", [helperFile, ...words], { encoding: "utf8" }) };
    }

    test("ends named jobs and stops a named queue, and nothing else", () => {
      const job = { job_state: "R" };
      const { pbs, run } = installHelper({ jobs: { "1.h": { ...job, Rerunable: "False" }, "2[3].h": job } });
      const refused = [
        ...[[], ["all"], ["-p", "1.h"], ["2[].h"], ["1.h@other"]].map((ids) => ["pbs-cancel", ...ids]),
        ...["", "@head", "workq other"].map((name) => ["pbs-queue", name, "down"]),
        ["pbs-queue", "workq", "disabled"],
      ];
      for (const words of refused) expect(run(...words).status, words.join(" ")).toBe(2);

      const notRerun = { status: 3, stderr: expect.stringContaining("not rerunnable 1.h") };
      expect(run("pbs-requeue", "1.h", "2[3].h")).toMatchObject(notRerun);
      expect(run("pbs-cancel", "1.h").status).toBe(0);
      expect(run("pbs-queue", "workq", "down").status).toBe(0);
      expect(pbs.read()).toMatchObject({
        jobs: { "1.h": { job_state: flavour === "torque" ? "C" : "F" }, "2[3].h": { job_state: "Q" } },
        queues: { workq: { started: "False" } },
      });
    });

    test("drains and resumes named nodes, and nothing else", () => {
      const { pbs, run } = installHelper({ nodes: { n1: { state: "free" }, "n1[0]": { state: "free" } } });
      const helper = (verb: string, ...words: string[]) => run(`${flavour}-${verb}`, ...words);

      expect(helper("drain", "n1,n1[0]", "$(id), *")).toMatchObject({ status: 0, stderr: "" });
      const drained = { state: "offline", [noteKey]: "$(id), *" };
      for (const nodes of ["", "n1,", "n1,,n2", "n1,-r", "n1,ALL", "@default", "n1 n2"]) {
        expect(helper("resume", nodes).status, nodes).toBe(2);
      }
      expect(helper("drain", "n1", 'x"; delete node n1').status).toBe(2);
      expect(helper("resume", "n9")).toMatchObject({ status: 3, stderr: expect.stringContaining("Unknown node") });
      expect(pbs.read().nodes).toEqual({ n1: drained, "n1[0]": drained });
      expect(helper("resume", "n1").status).toBe(0);
      expect(pbs.read().nodes).toEqual({ n1: { state: "free" }, "n1[0]": drained });
    });
  });
});
