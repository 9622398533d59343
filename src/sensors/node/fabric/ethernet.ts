// The link of each network interface: state, MTU, lost carriers and speed.

import { existsSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { readFileIfPresent } from "../../../base/files.ts";
import type { Machine } from "../machine.ts";
import { type NodeSensor, put, type Values } from "../node-sensor.ts";
import { growth } from "../rates.ts";
import { Children, namesIn, SharedReading, slowSensor } from "./slow-reading.ts";

export interface Link {
  readonly state: string;
  readonly up: boolean;
  readonly mtu: number;
  /** How often the carrier has come or gone. NaN on old kernels. */
  readonly carrierChanges: number;
}

const INTERFACES = "sys/class/net";
const PACE_MS = 60_000;
const SPEED_AGE_MS = 3_600_000;
const ETHERNET_TYPE = "1";

export class EthernetReader {
  private readonly speeds: SharedReading<ReadonlyMap<string, string>>;
  private readonly knownSpeeds = new Map<string, { link: string; at: number; megabits: number }>();

  constructor(private readonly machine: Machine) {
    const children = new Children(machine);
    this.speeds = new SharedReading(machine.clock, async () => {
      const files = await children.files("a network driver", [`${INTERFACES}/*/speed`]);
      if (files instanceof Map) return files;
      throw new Error(files.cause);
    });
  }

  exists(name: string): boolean {
    if (existsSync(join(this.machine.root, INTERFACES, name))) return true;
    const rows = this.machine.files.readTable("proc/net/dev")?.split("\n") ?? [];
    return rows.some((row) => row.trimStart().startsWith(`${name}:`));
  }

  /** These files are answered without asking the driver. */
  link(name: string): Link | undefined {
    const state = this.attribute(name, "operstate");
    if (state === undefined) return undefined;
    // A driver that does not report its carrier leaves a running interface "unknown".
    const up = state === "up" || state === "unknown";
    const mtu = Number(this.attribute(name, "mtu"));
    return { state, up, mtu, carrierChanges: Number(this.attribute(name, "carrier_changes")) };
  }

  /** NaN where the driver gives none. That question can hang, so a child puts it, again if the link has changed. */
  async megabits(name: string, { state, carrierChanges }: Link, maxAgeMs: number): Promise<number> {
    const link = `${state} ${carrierChanges}`;
    const known = this.knownSpeeds.get(name);
    const at = this.machine.clock.monotonic();
    if (known?.link === link && at - known.at < maxAgeMs) return known.megabits;
    const speed = Number((await this.speeds.get(0)).get(`${INTERFACES}/${name}/speed`));
    // "Unknown" is -1, which old kernels print as an unsigned number.
    const megabits = speed > 0 && speed < 2 ** 31 && speed !== 65_535 ? speed : Number.NaN;
    this.knownSpeeds.set(name, { link, at, megabits });
    return megabits;
  }

  /** A card or a bond, not one of the virtual interfaces that containers make by the hundred. */
  isWired(name: string): boolean {
    const folder = join(this.machine.root, INTERFACES, name);
    if (name === "bonding_masters" || name.startsWith("veth")) return false;
    if (linkTarget(folder).includes("/virtual/") && !existsSync(join(folder, "bonding"))) return false;
    return (readFileIfPresent(join(folder, "type"))?.trim() ?? ETHERNET_TYPE) === ETHERNET_TYPE;
  }

  private attribute(name: string, file: string): string | undefined {
    const path = `${INTERFACES}/${name}/${file}`;
    // The open file is the cheap way, but it dies with an interface that is made anew.
    return (this.machine.files.read(path) ?? readFileIfPresent(join(this.machine.root, path)))?.trim();
  }
}

function linkTarget(path: string): string {
  try {
    return readlinkSync(path);
  } catch {
    return "";
  }
}

/** Interfaces that have never been up are left out. */
export function ethernetSensor(machine: Machine): NodeSensor {
  let wired = new Map<string, boolean>();
  const earlier = new Map<string, { readonly at: number; readonly link: Link }>();
  const measure = async (reader: EthernetReader, name: string): Promise<[string, Values][]> => {
    const link = reader.link(name);
    const before = earlier.get(name);
    if (link === undefined || (!link.up && before === undefined)) return [];
    const at = machine.clock.monotonic();
    earlier.set(name, { at, link });
    const values: Values = { up: Number(link.up) };
    put(values, "mtu_bytes", link.mtu);
    if (before !== undefined) {
      const changes = growth(link.carrierChanges, before.link.carrierChanges);
      put(values, "carrier_changes_per_second", (1000 * changes) / (at - before.at));
    }
    if (link.up) put(values, "speed_bits_per_second", 1e6 * (await reader.megabits(name, link, SPEED_AGE_MS)));
    return [[name, values]];
  };
  return slowSensor("ethernet", PACE_MS, () => {
    const reader = machine.shared(EthernetReader);
    wired = new Map(namesIn(machine, INTERFACES).map((name) => [name, wired.get(name) ?? reader.isWired(name)]));
    const names = [...wired.keys()].filter((name) => wired.get(name));
    if (names.length === 0) return undefined;
    return Promise.all(names.map((name) => measure(reader, name))).then((found) => ({
      instances: Object.fromEntries(found.flat()),
    }));
  });
}
