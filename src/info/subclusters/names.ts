// Names for automatic sub-clusters, such as epyc-7763-128c-256g-rocky9. They do not depend on which nodes are in them.

import { oneLine } from "../../base/text.ts";
import type { NodeHardware } from "../../contracts/observed.ts";
import type { Member } from "../model/members.ts";
import { commonestOf } from "../model/statistics.ts";
import { distributionOf, MEMORY_TOLERANCE } from "./likeness.ts";

const FILLER = /\((r|tm)\)|@.*|\d+-core|\b(intel|amd|nvidia|genuine|cpu|processor|implementer|part)\b/gi;
const MAX_PART_LENGTH = 32;

export function nameOf(members: readonly Member[]): string {
  const usual = (describe: (hardware: NodeHardware) => string | undefined): string | null =>
    commonestOf(members.map(({ hardware }) => describe(hardware) || undefined));
  const parts = [
    oneLine(members[0]?.cluster ?? "", 60),
    usual(({ cpuModel }) => slug(cpuModel)) ?? usual(speedOf) ?? usual(({ architecture }) => slug(architecture)),
    usual(({ logicalCpus }) => (logicalCpus ? `${logicalCpus}c` : undefined)),
    usual(({ memoryBytes }) => (memoryBytes ? nominalSize(memoryBytes) : undefined)),
    usual(({ gpus, gpuModel }) => (gpus ? `${gpus}x${slug(gpuModel) || "gpu"}` : undefined)),
    usual((hardware) => slug(distributionOf(hardware)).replace(/-(?=\d+$)/, "")),
  ];
  return parts.filter(Boolean).join("-") || "unknown";
}

/** Numbers those that come again, in any letter case. */
export function uniqueNames(): (wanted: string) => string {
  const taken = new Set<string>();
  return (wanted) => {
    let name = wanted;
    for (let number = 2; taken.has(name.toLowerCase()); number++) name = `${wanted}-${number}`;
    taken.add(name.toLowerCase());
    return name;
  };
}

function slug(text = ""): string {
  const words = text.replace(FILLER, " ").toLowerCase().match(/\w+/g) ?? [];
  return words.join("-").slice(0, MAX_PART_LENGTH).replace(/-$/, "");
}

function speedOf({ cpuMhz }: NodeHardware): string | undefined {
  return cpuMhz ? `${(cpuMhz / 1000).toFixed(1)}ghz` : undefined;
}

/** 251 GiB is what remains of 256. */
function nominalSize(bytes: number): string {
  const mib = bytes / 2 ** 20;
  const step = 2 ** Math.floor(Math.log2(mib)) / 4;
  const fitted = Math.round(mib / step) * step;
  const nominal = Math.abs(fitted - mib) <= MEMORY_TOLERANCE * fitted ? fitted : mib;
  return nominal < 1024 ? `${Math.round(nominal)}m` : `${Math.round(nominal / 1024)}g`;
}
