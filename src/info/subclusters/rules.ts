// Which of the site's rules a node falls under.

import { adFromObject, truthOf } from "../../classad/index.ts";
import type { SiteInputs } from "../model/inputs.ts";
import type { Member } from "../model/members.ts";
import type { NODE_ATTRIBUTES, SubClusterRule } from "../settings.ts";

/** The first whose `nodes`, `group` and `where` all hold. */
export function ruleFor(member: Member, { settings, groups = {} }: SiteInputs): SubClusterRule | undefined {
  return settings?.subclusters?.find(
    ({ nodes, group, where }) =>
      (nodes === undefined || nodes.has(member.name)) &&
      (group === undefined || groups[group]?.has(member.name)) &&
      (where === undefined || truthOf(where.evaluate(adFromObject(attributesOf(member)))) === true),
  );
}

function attributesOf(member: Member): Record<(typeof NODE_ATTRIBUTES)[number], unknown> {
  const { name, cluster, inBatch, hardware } = member;
  return {
    name,
    cluster,
    partitions: inBatch?.partitions ?? [],
    features: inBatch?.machine?.features ?? [],
    cpus: hardware.logicalCpus,
    cores: hardware.cores,
    sockets: hardware.sockets,
    cpu_model: hardware.cpuModel,
    cpu_vendor: hardware.cpuVendor,
    cpu_mhz: hardware.cpuMhz,
    memory_bytes: hardware.memoryBytes,
    architecture: hardware.architecture,
    os_name: hardware.osName,
    os_release: hardware.osRelease,
    kernel: hardware.kernel,
    gpus: hardware.gpus,
    gpu_model: hardware.gpuModel,
  };
}
