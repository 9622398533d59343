// The Lustre client's connections to its targets, and LNet's interfaces. Their files take locks, so a child reads them.

import type { Machine } from "../machine.ts";
import type { NodeSensor, Values } from "../node-sensor.ts";
import { Children, type NoReading, namesIn, SharedReading, slowSensor } from "./slow-reading.ts";

export interface Target {
  /** As in scratch-OST0003. */
  readonly name: string;
  readonly filesystem: string;
  readonly state: string;
  readonly connected: boolean;
  /** False once an administrator has turned it off. */
  readonly active: boolean;
  /** In milliseconds since 1970, as far back as Lustre's last 16 changes of state go. */
  readonly evictions: readonly number[];
}

export interface LustreClient {
  readonly kind: "client";
  readonly targets: readonly Target[];
  /** Without the loopback one. Undefined where they cannot be read: since Lustre 2.12 only root may. */
  readonly interfaces: readonly { readonly nid: string; readonly up: boolean }[] | undefined;
}

export const LUSTRE_PACE_MS = 60_000;

// States moved from /proc to debugfs in 2.17, and LNet's table by 2.12.
const STATE_FOLDERS = ["proc/fs/lustre", "sys/kernel/debug/lustre"];
const INTERFACE_TABLES = ["proc/sys/lnet/nis", "sys/kernel/debug/lnet/nis"];
const PATTERNS = [
  ...STATE_FOLDERS.map((folder) => `${folder}/[om][sd]c/*/state`),
  "proc/fs/lustre/[om][sd]c/*/active",
  "sys/fs/lustre/[om][sd]c/*/active",
  ...INTERFACE_TABLES,
];
// The name ends in the mount's own number. One that ends in an MDT's name belongs to a server.
const STATE_FILE = /\/((?:osc|mdc)\/(([^/]+)-(?:OST|MDT)[\da-f]+)-(?:osc|mdc)-(?!MDT)[^/]+)\/state$/;
const HISTORY_ROW = /^ *- \[ *(\d+), *(\w+) *\]/gm;
const CONNECTING_MS = 30_000;

export class LustreReader {
  readonly reading: SharedReading<LustreClient | NoReading>;
  private readonly children: Children;

  constructor(private readonly machine: Machine) {
    this.children = new Children(machine);
    this.reading = new SharedReading(machine.clock, () => this.take());
  }

  /** Whether any target is set up, as it is while a file system is mounted. */
  present(): boolean {
    const folders = ["sys/fs/lustre", "proc/fs/lustre"].flatMap((folder) => [`${folder}/mdc`, `${folder}/osc`]);
    return folders.some((folder) => namesIn(this.machine, folder).some((name) => /-(mdc|osc)-(?!MDT)/.test(name)));
  }

  private async take(): Promise<LustreClient | NoReading> {
    const files = await this.children.files("Lustre", PATTERNS);
    if (!(files instanceof Map)) return files;
    const targets: Target[] = [];
    for (const [path, text] of files) {
      const [, folder, name = "", filesystem = ""] = STATE_FILE.exec(path) ?? [];
      if (folder === undefined) continue;
      const connection = connectionIn(text, this.machine.clock.now());
      if (connection === undefined) return { kind: "unreadable", cause: `/${path} holds no current_state` };
      const active = files.get(`sys/fs/lustre/${folder}/active`) ?? files.get(`proc/fs/lustre/${folder}/active`);
      targets.push({ name, filesystem, active: active?.trim() !== "0", ...connection });
    }
    if (targets.length === 0) {
      return { kind: "not-asked", cause: "Lustre's states cannot be read; since 2.17 that takes root, and debugfs" };
    }
    const table = INTERFACE_TABLES.map((path) => files.get(path)).find((text) => text !== undefined);
    return { kind: "client", targets, interfaces: table === undefined ? undefined : interfacesIn(table) };
  }
}

function connectionIn(text: string, now: number): Pick<Target, "state" | "connected" | "evictions"> | undefined {
  const state = /^current_state: *(\S+)/m.exec(text)?.[1];
  if (state === undefined) return undefined;
  const history = [...text.matchAll(HISTORY_ROW)].map(([, seconds, was]) => ({ at: 1000 * Number(seconds), was }));
  // An unused connection goes IDLE and comes back by way of CONNECTING. A broken one goes through DISCONN.
  const fromRest = /^(IDLE|FULL)$/.test(history.at(-2)?.was ?? "") && now - (history.at(-1)?.at ?? 0) < CONNECTING_MS;
  return {
    state,
    connected: state === "FULL" || state === "IDLE" || (state === "CONNECTING" && fromRest),
    evictions: history.filter(({ was }) => was === "EVICTED").map(({ at }) => at),
  };
}

/** The table has a row for each interface and CPU partition. */
function interfacesIn(table: string): LustreClient["interfaces"] {
  const rows = [...table.matchAll(/^(\S+@\w+) +(up|down)\b/gm)];
  if (rows.length === 0) return undefined;
  const states = new Map(rows.map(([, nid = "", status]) => [nid, status === "up"]));
  return [...states].filter(([nid]) => !nid.endsWith("@lo")).map(([nid, up]) => ({ nid, up }));
}

export function lustreSensor(machine: Machine): NodeSensor {
  return slowSensor("lustre", LUSTRE_PACE_MS, (maxAgeMs) => {
    const reader = machine.shared(LustreReader);
    if (!reader.present()) return undefined;
    return reader.reading.get(maxAgeMs).then((reading) => {
      if (reading.kind === "not-asked") return undefined;
      if (reading.kind !== "client") throw new Error(reading.cause);
      const hourAgo = machine.clock.now() - 3_600_000;
      const instances: Record<string, Values> = {};
      for (const filesystem of new Set(reading.targets.map((target) => target.filesystem))) {
        const targets = reading.targets.filter((target) => target.filesystem === filesystem);
        instances[filesystem] = {
          targets: targets.length,
          disconnected_targets: targets.filter(({ active, connected }) => active && !connected).length,
          inactive_targets: targets.filter(({ active }) => !active).length,
          evictions_last_hour: targets.flatMap(({ evictions }) => evictions.filter((at) => at > hourAgo)).length,
        };
      }
      const down = reading.interfaces?.filter(({ up }) => !up).length;
      return down === undefined ? { instances } : { instances, values: { lnet_interfaces_down: down } };
    });
  });
}
