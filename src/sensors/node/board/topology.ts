// The sockets, cores and threads that are online: from /sys, which every architecture has, else from /proc/cpuinfo.

import { join } from "node:path";
import type { Facts } from "../../../contracts/readings.ts";
import type { Machine } from "../machine.ts";
import { factSensor, type NodeSensor } from "../node-sensor.ts";
import { namesIn, textAt } from "./sysfs.ts";

export const CPU_FOLDER = "sys/devices/system/cpu";

interface Thread {
  /** Such as `cpu7`. */
  readonly name: string;
  readonly socket: string;
  /** Unique on the node. */
  readonly core: string;
}

export interface Layout {
  readonly threads: readonly Thread[];
  readonly counts: { readonly sockets: number; readonly cores: number; readonly threads: number };
  readonly hyperthreading: boolean;
}

export class Topology {
  private known: { online: string | undefined; layout: Layout | undefined } | undefined;

  constructor(private readonly machine: Machine) {}

  /** The same object until a CPU goes on or off line. */
  read(): Layout | undefined {
    const { files, root } = this.machine;
    const online = files.read(`${CPU_FOLDER}/online`);
    if (this.known === undefined || this.known.online !== online) {
      const threads = threadsInSys(root);
      this.known = { online, layout: layoutOf(threads.length > 0 ? threads : threadsInCpuinfo(root)) };
    }
    return this.known.layout;
  }
}

function layoutOf(threads: readonly Thread[]): Layout | undefined {
  if (threads.length === 0) return undefined;
  const sockets = new Set(threads.map(({ socket }) => socket)).size;
  const cores = new Set(threads.map(({ core }) => core)).size;
  return { threads, counts: { sockets, cores, threads: threads.length }, hyperthreading: threads.length > cores };
}

function threadsInSys(root: string): Thread[] {
  return namesIn(join(root, CPU_FOLDER), /^cpu\d+$/).flatMap((name) => {
    const read = (file: string): string | undefined => textAt(root, CPU_FOLDER, name, file);
    const socket = read("topology/physical_package_id");
    if (socket === undefined || read("online") === "0") return [];
    // core_id repeats between the dies of one package.
    const core = read("topology/thread_siblings_list") ?? `${socket}/${read("topology/core_id") ?? name}`;
    return [{ name, socket, core }];
  });
}

function threadsInCpuinfo(root: string): Thread[] {
  return (textAt(root, "proc/cpuinfo") ?? "").split(/^(?=processor\s*:)/m).flatMap((block) => {
    const number = /^processor\s*: *(\d+)/.exec(block)?.[1];
    if (number === undefined) return [];
    const socket = /^physical id\s*: *(\d+)/m.exec(block)?.[1] ?? "0";
    const core = /^core id\s*: *(\d+)/m.exec(block)?.[1] ?? number;
    return [{ name: `cpu${number}`, socket, core: `${socket}/${core}` }];
  });
}

export function topologyFactsSensor(machine: Machine): NodeSensor {
  const read = (): Facts | undefined => {
    const layout = machine.shared(Topology).read();
    if (layout === undefined) return undefined;
    const { sockets, cores, threads } = layout.counts;
    const hyperthreading = layout.hyperthreading ? "on" : "off";
    return { sockets: String(sockets), cores: String(cores), threads: String(threads), hyperthreading };
  };
  return { ...factSensor("cpu", machine.clock, read), everyMs: 60_000 };
}
