// Space and inodes of the file systems that hold data, and a list of what is mounted.

import { oneLine } from "../../base/text.ts";
import type { Facts, Readings } from "../../contracts/readings.ts";
import type { Machine } from "./machine.ts";
import type { Mount, MountTable } from "./mountinfo.ts";
import { factSensor, metricSensor, type NodeSensor, put, type Values } from "./node-sensor.ts";
import { PROBE_TIMEOUT_MS, type SpaceAnswer } from "./space.ts";

const STORAGE_TYPES = /^(ext\d|xfs|btrfs|zfs|f2fs|bcachefs|jfs|reiserfs|vfat|exfat|ntfs3|tmpfs)$/;
const NETWORK_TYPES = /^(nfs4?|lustre|gpfs|beegfs|ceph|cifs|smb3|panfs|wekafs|fuse\.(glusterfs|ceph-fuse))$/;
// The kernel's own folders, and mounts that come and go with sessions and containers.
const PASSING_MOUNTS = /^\/(proc|sys|etc|snap|run|dev(?!\/shm$)|var\/lib\/(docker|containers|containerd|kubelet))\//;
const MAX_LOCAL = 64;
const MAX_REMOTE = 16;
const REMOTE_EVERY_MS = 60_000;

function isReported({ path, type, automounted }: Mount): boolean {
  if (path === "/") return true;
  // Asking would keep an automounted file system from ever expiring.
  if (automounted || path.length > 256 || PASSING_MOUNTS.test(path)) return false;
  return STORAGE_TYPES.test(type) || NETWORK_TYPES.test(type);
}

function reportedMounts(table: MountTable | undefined): Mount[] {
  const mounts = [...(table?.values() ?? [])].filter(isReported).sort((a, b) => a.path.length - b.path.length);
  const local = mounts.filter((mount) => mount.local).slice(0, MAX_LOCAL);
  return [...local, ...mounts.filter((mount) => !mount.local).slice(0, MAX_REMOTE)];
}

export function filesystemSensor(machine: Machine): NodeSensor {
  const remote = new Map<string, SpaceAnswer>();
  let table: MountTable | undefined;
  let mounts: Mount[] = [];
  let probeAt = 0;

  const probeRemote = async (): Promise<void> => {
    probeAt = machine.clock.monotonic() + REMOTE_EVERY_MS;
    const paths = mounts.filter((mount) => !mount.local).map((mount) => mount.path);
    for (const path of remote.keys()) if (!paths.includes(path)) remote.delete(path);
    await Promise.all(paths.map(async (path) => remote.set(path, await machine.space.probe(path, PROBE_TIMEOUT_MS))));
  };
  const refresh = (): void => {
    machine.forgetFileSystems();
    if (machine.mounts.table() === table) return;
    table = machine.mounts.table();
    mounts = reportedMounts(table);
  };
  const read = (): Readings | undefined => {
    refresh();
    if (table === undefined) return undefined;
    if (machine.clock.monotonic() >= probeAt) void probeRemote();
    const instances: Record<string, Values> = {};
    for (const mount of mounts) {
      instances[mount.path] = valuesOf(mount, mount.local ? machine.space.local(mount.path) : remote.get(mount.path));
    }
    return { instances };
  };
  return {
    ...metricSensor("filesystem", read),
    warmUp() {
      refresh();
      return probeRemote();
    },
  };
}

function valuesOf(mount: Mount, answer: SpaceAnswer | undefined): Values {
  const values: Values = { read_only: Number(mount.readOnly) };
  if (answer?.kind !== "space") return values;
  const { space } = answer;
  values.size_bytes = space.sizeBytes;
  values.used_bytes = space.usedBytes;
  values.free_bytes = space.freeBytes;
  put(values, "used_percent", space.usedPercent);
  put(values, "inodes_used_percent", space.inodesUsedPercent);
  return values;
}

export function mountFactsSensor({ mounts, clock }: Machine): NodeSensor {
  let table: MountTable | undefined;
  let facts: Facts | undefined;
  return factSensor("mounts", clock, () => {
    if (mounts.table() === table) return facts;
    table = mounts.table();
    facts = {};
    for (const { path, type, source, readOnly } of reportedMounts(table)) {
      if (path.length <= 64) facts[path] = oneLine(`${type} ${source} ${readOnly ? "ro" : "rw"}`);
    }
    return facts;
  });
}
