import { expect, test } from "vitest";
import { readPreemption } from "../batch/slurm/preemption.ts";
import { parseConfig } from "./config.ts";
import { judgeOvertaking } from "./doctor-overtaking.ts";

const GOOD = {
  config: "PreemptMode             = GANG,SUSPEND\nPreemptType             = preempt/partition_prio\n",
  partitions:
    "PartitionName=main AllocNodes=ALL Default=YES Hidden=NO MaxTime=UNLIMITED Nodes=n[1-2] PriorityTier=1 PreemptMode=GANG,SUSPEND State=UP TotalNodes=2\n" +
    "PartitionName=other AllocNodes=ALL Default=NO Hidden=NO MaxTime=UNLIMITED Nodes=m1 PriorityTier=1 PreemptMode=CANCEL State=UP TotalNodes=1\n" +
    "PartitionName=urgent AllocNodes=ALL Default=NO Hidden=YES MaxTime=00:30:00 Nodes=n2 PriorityTier=10 PreemptMode=OFF State=UP TotalNodes=1\n",
};

test.each([
  ["", "", "ok", "may suspend those of main, for up to 30m each"],
  ["=urgent", "=urgnet", "critical", "no partition urgent; did you mean urgnet?"],
  ["preempt/partition_prio", "preempt/none", "critical", "PreemptType=preempt/partition_prio"],
  ["= GANG,SUSPEND", "= REQUEUE", "critical", "PreemptMode=SUSPEND,GANG"],
  ["Nodes=m1", "Nodes=n2", "critical", "it would end the jobs of other"],
  ["PriorityTier=10", "PriorityTier=1", "critical", "needs a higher PriorityTier"],
  ["Default=NO Hidden=YES", "Default=YES Hidden=YES", "critical", "default partition"],
  ["Hidden=YES", "Hidden=NO", "warning", "`Hidden=YES`"],
  ["MaxTime=00:30:00", "MaxTime=UNLIMITED", "warning", "`MaxTime=30`"],
  ["OFF State=UP", "OFF State=DOWN", "warning", "urgent is down"],
])("with %j changed to %j", async (from, to, status, message) => {
  const slurm = await readPreemption(async (argv) => {
    const stdout = (argv.includes("config") ? GOOD.config : GOOD.partitions).replace(from, to);
    return { kind: "exited", status: 0, stdout, stderr: "" };
  });
  const { overtake } = parseConfig("overtake: { partition: urgent }", "drover.yaml");
  expect(judgeOvertaking(slurm, overtake)).toEqual([status, expect.stringContaining(message)]);
});

test.each([
  ["overtake: { partition: urgent, max_time: 90s }", "expected whole minutes"],
  ["overtake: { partition: a b }", "a partition's name"],
  ["broker: { performance_loss: 101% }", "a whole percentage from 0 to 100"],
])("%s is refused", (text, cause) => {
  expect(() => parseConfig(text, "drover.yaml")).toThrow(cause);
});

test.each(["25", "25%", "25 %"])("a default loss may be written %s", (text) => {
  expect(parseConfig(`broker: { performance_loss: ${text} }`, "drover.yaml").broker?.performance_loss).toBe(25);
});
