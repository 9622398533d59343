// Workflows with SiteOutput, and resubmissions of scripts and checkpoints, through the built program on this machine.

import { join } from "node:path";
import { type TestContext, test } from "vitest";
import { Researcher } from "./support/own-broker.ts";
import { writeTree } from "./support/scratch.ts";

function researcher({ onTestFinished }: TestContext, files: Record<string, string>) {
  const user = new Researcher();
  onTestFinished(() => user.leave());
  writeTree(user.dir, files);
  return user;
}

const logOf = async (user: Researcher, id: string) => (await user.run("job", "logs", id)).stdout;

test.concurrent("a child reads the SiteOutput of its parent", async (context) => {
  const user = researcher(context, {
    "flow.jdl": `Type = "DAG"; Dependencies = { {make, read} }; Nodes = [
      make = [ Executable = "/bin/echo"; Arguments = "cells"; StdOutput = "mesh"; SiteOutput = "mesh" ];
      read = [ Executable = "/bin/cat"; Arguments = "mesh"; SiteInput = "mesh" ];
    ];`,
  });
  const { id, jobs } = await user.json("job", "submit", join(user.dir, "flow.jdl"));
  await user.run("job", "wait", id);
  context.expect(await logOf(user, jobs[1])).toBe("cells\n");
});

test.concurrent("a resubmitted job goes on from its checkpoint, and with --from starts over", async (context) => {
  const user = researcher(context, {});
  const jdl = user.describe("long", "echo step >>state; cat state; exit 1", 'JobName = "long"; Checkpoint = "state";');
  const { id } = await user.json("job", "submit", jdl);
  await user.run("job", "wait", id);
  await user.run("job", "resubmit", id, "--wait");
  context.expect(await logOf(user, id)).toBe("step\nstep\n");
  await user.run("job", "resubmit", id, "--from", "long", "--wait");
  context.expect(await logOf(user, id)).toBe("step\n");
});

test.concurrent("an sbatch script is resubmitted from its mended file", async (context) => {
  const script = (last: string) => ({ "run.sh": `#!/bin/sh\n#SBATCH --array=1-2\n${last}\n` });
  const user = researcher(context, script("test $SLURM_ARRAY_TASK_ID = 1"));
  const file = join(user.dir, "run.sh");
  const { id, jobs } = await user.json("job", "submit", file);
  await user.run("job", "wait", id);
  writeTree(user.dir, script("cat note.txt"));
  writeTree(user.dir, { "note.txt": "mended\n" });
  const { status, stderr } = await user.run("job", "resubmit", id, file, "--wait");
  context
    .expect([status, stderr])
    .toEqual([0, context.expect.stringContaining("sending what the script names: note.txt")]);
  context.expect([await logOf(user, jobs[0]), await logOf(user, jobs[1])]).toEqual(["", "mended\n"]);
});
