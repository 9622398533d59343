// What `drover doctor` says of the partition through which interactive jobs overtake batch jobs.

import { didYouMean } from "../base/text.ts";
import { formatDuration } from "../base/units.ts";
import type { BatchSystem } from "../batch/batch-system.ts";
import { type Preemption, readPreemption } from "../batch/slurm/preemption.ts";
import type { CheckStatus } from "../contracts/health.ts";
import type { Overtaking } from "../contracts/overtaking.ts";

type Finding = [CheckStatus, string];

export async function examineOvertaking(batch: BatchSystem, setting: Overtaking): Promise<Finding> {
  if (batch.name !== "slurm") return ["critical", `overtake needs Slurm, and this site has ${batch.name}`];
  return judgeOvertaking(await readPreemption(), setting);
}

export function judgeOvertaking(slurm: Preemption, { partition: name, maxSeconds }: Overtaking): Finding {
  const own = slurm.partitions.find((partition) => partition.name === name);
  if (own === undefined) {
    const names = slurm.partitions.map((partition) => partition.name);
    return ["critical", `Slurm has no partition ${name}${didYouMean(name, names)}`];
  }
  if (own.isDefault) return ["critical", `${name} is Slurm's default partition; overtaking needs one of its own`];
  if (slurm.type !== "preempt/partition_prio" || !slurm.modes.includes("gang")) {
    return ["critical", "set `PreemptType=preempt/partition_prio` and `PreemptMode=SUSPEND,GANG` in slurm.conf"];
  }
  const nodes = new Set(own.hosts);
  const below = slurm.partitions.filter(
    ({ priority = 0, hosts }) => priority < (own.priority ?? 0) && hosts.some((host) => nodes.has(host)),
  );
  const namesWith = (...wanted: string[]): string =>
    below.flatMap(({ name, modes }) => (modes.some((mode) => wanted.includes(mode)) ? name : [])).join(", ");
  const killed = namesWith("cancel", "requeue");
  if (killed) return ["critical", `it would end the jobs of ${killed}; give them \`PreemptMode=SUSPEND\` or \`OFF\``];
  const suspended = namesWith("suspend");
  if (!suspended) {
    return [
      "critical",
      `${name} needs a higher PriorityTier than a partition with its nodes and \`PreemptMode=SUSPEND\``,
    ];
  }
  if (own.state !== "up") return ["warning", `${name} is ${own.state}, so nothing overtakes`];
  const limit = formatDuration(maxSeconds * 1000);
  const faults = [
    ...(own.hidden ? [] : ["`Hidden=YES`, or brokers that bypass the head will send batch jobs there"]),
    ...((own.maxSeconds ?? Number.POSITIVE_INFINITY) <= maxSeconds
      ? []
      : [`\`MaxTime=${maxSeconds / 60}\`, or a job that bypasses the head can suspend others for over ${limit}`]),
  ];
  if (faults.length > 0) return ["warning", `give ${name} ${faults.join("; and ")}`];
  return ["ok", `interactive jobs in ${name} may suspend those of ${suspended}, for up to ${limit} each`];
}
