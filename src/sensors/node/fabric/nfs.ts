// The NFS client's calls for each mount, from /proc/self/mountstats. Reading it sends nothing to any server.

import type { Machine } from "../machine.ts";
import { decode, type Mount, type MountTable } from "../mountinfo.ts";
import { type NodeSensor, put, type Values } from "../node-sensor.ts";
import { growth, perInstance, rateSensor } from "../rates.ts";

export interface NfsCounters {
  /** These three count finished calls alone, so they stand still while a server is away. */
  readonly calls: number;
  readonly retransmissions: number;
  readonly timeouts: number;
  /** Calls sent and connections made, on the transports that the mount shares with others of its server. */
  readonly attempts: number;
  readonly replies: number;
}

export const NFS_PACE_MS = 30_000;

const HEADING = /^\S+ mounted on (\S+) with fstype nfs4?(?:\s|$)/;
// Calls, transmissions and major timeouts lead each operation's row.
const OPERATION = /^\s+[A-Z_0-9]+: (\d+) (\d+) (\d+) /gm;
const TRANSPORT = /^\s+xprt:\s+(\w+) ([\d -]+)/gm;

export class NfsReader {
  private table: MountTable | undefined;
  private found: readonly Mount[] = [];

  constructor(private readonly machine: Machine) {}

  mounts(): readonly Mount[] {
    const table = this.machine.mounts.table();
    if (table !== this.table) this.found = [...(table?.values() ?? [])].filter(({ type }) => /^nfs4?$/.test(type));
    this.table = table;
    return this.found;
  }

  /** By mount point. Undefined where there is no mountstats. */
  counters(): Map<string, NfsCounters> | undefined {
    const { files } = this.machine;
    const text = files.readTable("proc/self/mountstats") ?? files.readTable("proc/1/mountstats");
    return text === undefined ? undefined : parseMountstats(text);
  }
}

/** A mount whose statistics cannot be read is left out. */
function parseMountstats(text: string): Map<string, NfsCounters> {
  const mounts = new Map<string, NfsCounters>();
  for (const section of text.split(/^device /m)) {
    const path = HEADING.exec(section)?.[1];
    const operations = path === undefined ? [] : [...section.matchAll(OPERATION)];
    if (path === undefined || operations.length === 0) continue;
    const sums = { calls: 0, retransmissions: 0, timeouts: 0, attempts: 0, replies: 0 };
    for (const [, calls, transmissions, timeouts] of operations) {
      sums.calls += Number(calls);
      // A call that was given up before it was sent has no transmission.
      sums.retransmissions += Math.max(0, Number(transmissions) - Number(calls));
      sums.timeouts += Number(timeouts);
    }
    for (const [, protocol, row = ""] of section.matchAll(TRANSPORT)) {
      const numbers = row.trim().split(" ").map(Number);
      // After the port and the binds, TCP and RDMA have connections, their time and the idle time; UDP does not.
      const [sent = 0, replies = 0] = numbers.slice(protocol === "udp" ? 2 : 5);
      sums.attempts += sent + (protocol === "udp" ? 0 : (numbers[2] ?? 0));
      sums.replies += replies;
    }
    mounts.set(decode(path), sums);
  }
  return mounts;
}

export function nfsSensor(machine: Machine): NodeSensor {
  const read = (): Map<string, NfsCounters> | undefined => {
    const reader = machine.shared(NfsReader);
    return reader.mounts().length === 0 ? undefined : reader.counters();
  };
  const sensor = rateSensor("nfs", machine.clock, read, (mounts, earlier, seconds) =>
    perInstance(mounts, earlier, (now, before) => {
      const values: Values = {};
      for (const name of ["calls", "retransmissions", "timeouts"] as const) {
        put(values, `${name}_per_second`, growth(now[name], before[name]) / seconds);
      }
      return values;
    }),
  );
  return { ...sensor, everyMs: NFS_PACE_MS };
}
