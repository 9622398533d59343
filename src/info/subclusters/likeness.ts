// Groups nodes of like configuration. One of which little is known joins a group that agrees with that little.

import type { NodeHardware } from "../../contracts/observed.ts";
import type { Member } from "../model/members.ts";
import { groupBy, known } from "../model/statistics.ts";

// Firmware and the kernel keep a few percent of the memory for themselves.
export const MEMORY_TOLERANCE = 0.06;
const SPEED_TOLERANCE = 0.02;

type Traits = ReturnType<typeof traitsOf>;

interface Kind {
  readonly traits: Traits;
  readonly members: Member[];
}

/** With its major release, such as "Rocky 9". Undefined where only the kernel is known. */
export function distributionOf({ osName, osRelease = "" }: NodeHardware): string | undefined {
  if (osName === undefined || /^linux$/i.test(osName)) return undefined;
  return `${osName} ${osRelease.replace(/\..*/, "")}`.trim();
}

function traitsOf({ hardware, cluster, inBatch }: Member) {
  return {
    place: inBatch ? "batch" : `monitor ${cluster ?? ""}`,
    model: hardware.cpuModel,
    mhz: hardware.cpuMhz,
    cpus: hardware.logicalCpus,
    memory: hardware.memoryBytes,
    architecture: hardware.architecture,
    distribution: distributionOf(hardware),
    kernel: /^\d+\.\d+/.exec(hardware.kernel ?? hardware.osRelease ?? "")?.[0],
    gpus: hardware.gpus,
    // The batch system has its own word for a GPU, which a node's agent does not share.
    gpuModel: hardware.gpuModel === inBatch?.machine?.gpuModel ? undefined : hardware.gpuModel,
    gpuType: inBatch?.machine?.gpuModel,
  };
}

function agree(a: Traits, b: Traits): boolean {
  const same = (key: keyof Traits): boolean => a[key] === undefined || b[key] === undefined || a[key] === b[key];
  const near = (x: number | undefined, y: number | undefined, tolerance: number): boolean =>
    x === undefined || y === undefined || Math.abs(x - y) <= tolerance * Math.max(x, y);
  const exact = ["place", "model", "cpus", "architecture", "distribution", "gpus", "gpuModel", "gpuType"] as const;
  return (
    exact.every(same) &&
    near(a.mhz, b.mhz, SPEED_TOLERANCE) &&
    near(a.memory, b.memory, MEMORY_TOLERANCE) &&
    ((a.distribution !== undefined && b.distribution !== undefined) || same("kernel"))
  );
}

/** The groups, and the members of each, keep the order that they are given in. */
export function alikeGroups(members: readonly Member[]): Member[][] {
  const identical = [...groupBy(members, (member) => JSON.stringify(traitsOf(member))).values()];
  const kinds = identical.flatMap((some) => some.slice(0, 1).map((one) => ({ traits: traitsOf(one), members: some })));
  const detail = ({ traits }: Kind): number => known(Object.values(traits)).length;
  kinds.sort((a, b) => detail(b) - detail(a) || b.members.length - a.members.length);

  const founders: Kind[] = [];
  const founderOf = new Map<Member, Kind>();
  for (const kind of kinds) {
    const fitting = founders.filter(({ traits }) => agree(traits, kind.traits));
    if (fitting.length === 0) founders.push(kind);
    for (const member of kind.members) {
      const founder = fitting.length > 1 ? fitting.find((other) => isListedAlike(other, member)) : undefined;
      founderOf.set(member, founder ?? fitting[0] ?? kind);
    }
  }
  return [...groupBy(members, (member) => founderOf.get(member)).values()];
}

/** Partitions and features are the best hint at which of several groups a node belongs to. */
function isListedAlike({ members: [founder] }: Kind, member: Member): boolean {
  const listing = (node: Member | undefined): string =>
    `${node?.inBatch?.partitions} ${node?.inBatch?.machine?.features}`;
  return listing(founder) === listing(member);
}
