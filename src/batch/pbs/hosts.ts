// Turns PBS's vnodes into Drover's nodes: one for each host, under the short name that its agent knows.

import { isIP } from "node:net";
import { NODE_NAME, withoutDomain } from "../../base/hostlist.ts";
import type { BatchMachine, BatchNode } from "../../contracts/batch.ts";
import { unreadable } from "./client.ts";
import type { Vnode } from "./flavour.ts";

const UNHEARD = ["down", "state-unknown", "unresolvable", "stale"];
const FULL = ["job-busy", "job-exclusive", "job-sharing"];
const PROVISIONING = ["provisioning", "wait-provisioning"];
const OTHERS = ["free", "offline", "busy", "sleep", "maintenance", "initializing", "mom-list-not-sent"];
const RESERVED = ["resv-exclusive", "reserve"];
const KNOWN = new Set([...UNHEARD, ...FULL, ...PROVISIONING, ...OTHERS, ...RESERVED]);

export class Hosts {
  /** By Drover's name for the host. */
  readonly vnodes = new Map<string, Vnode[]>();
  private readonly names = new Map<string, string>();

  constructor(readonly all: readonly Vnode[]) {
    const sharing = new Map<string, Set<string>>();
    for (const { host } of all) sharing.set(shortName(host), (sharing.get(shortName(host)) ?? new Set()).add(host));
    for (const vnode of all) {
      const name = sharing.get(shortName(vnode.host))?.size === 1 ? shortName(vnode.host) : vnode.host;
      if (!NODE_NAME.test(name)) throw unreadable("nodes", "expected a host name", vnode.host);
      if (this.names.has(vnode.name)) throw unreadable("nodes", "a node is listed twice", vnode.name);
      this.names.set(vnode.name, name);
      this.vnodes.set(name, [...(this.vnodes.get(name) ?? []), vnode]);
    }
  }

  /** Drover's name for a vnode or a host. */
  nameOf(pbsName: string): string {
    return this.names.get(pbsName) ?? (this.vnodes.has(pbsName) ? pbsName : shortName(pbsName));
  }
}

function shortName(host: string): string {
  return isIP(host) ? host : withoutDomain(host);
}

export function toNode(name: string, all: readonly Vnode[], partitions: string[]): BatchNode {
  // A vnode that its host no longer reports says nothing about the host.
  const current = all.filter(({ states }) => !states.includes("stale"));
  const vnodes = current.length > 0 ? current : all;
  const words = [...new Set(vnodes.flatMap(({ states }) => states))];
  const has = (...wanted: string[]): boolean => wanted.some((word) => words.includes(word));
  const facts = {
    name,
    understood: words.every((word) => KNOWN.has(word)),
    drain: has("offline"),
    down: has(...UNHEARD) && !has("sleep", ...PROVISIONING),
    busy: has(...FULL) || all.some(({ hasJobs }) => hasJobs),
    responding: !has(...UNHEARD),
    powerSaved: has("sleep"),
    rebooting: has(...PROVISIONING),
    maintenance: has("maintenance"),
    ...(has(...RESERVED) ? { reserved: true } : {}),
    reasonBy: null,
    address: vnodes[0]?.address ?? name,
    hostname: vnodes[0]?.host ?? name,
    partitions,
    cpus: vnodes.reduce((sum, { cpus }) => sum + cpus, 0),
    allocatedCpus: vnodes.reduce((sum, { allocatedCpus }) => sum + allocatedCpus, 0),
    machine: machineOf(vnodes),
  };
  const state = facts.understood ? label(facts, words) : words.join();
  return { ...facts, state, reason: facts.drain || facts.down ? reasonOf(vnodes) : null };
}

function machineOf(vnodes: readonly Vnode[]): BatchMachine {
  const total = (key: "memoryBytes" | "gpus"): number =>
    vnodes.reduce((sum, { machine }) => sum + (machine[key] ?? 0), 0);
  return { ...vnodes[0]?.machine, memoryBytes: total("memoryBytes") || undefined, gpus: total("gpus") };
}

/** A host whose vnodes differ gets a reason that is nobody's, so that Drover never overwrites or clears a part. */
function reasonOf(vnodes: readonly Vnode[]): string | null {
  const offline = vnodes.filter(({ states }) => states.includes("offline"));
  const [first] = offline;
  if (first === undefined) return vnodes.find(({ note }) => note !== null)?.note ?? null;
  if (offline.length === vnodes.length && offline.every(({ note }) => note === first.note)) return first.note;
  const notes = new Set(offline.map(({ note }) => note ?? "no comment"));
  return `${offline.length} of ${vnodes.length} vnodes offline: ${[...notes].join("; ")}`;
}

/** The one word that matters most to a person. */
function label(node: Omit<BatchNode, "state" | "reason">, words: readonly string[]): string {
  if (node.rebooting) return "provisioning";
  if (node.down) return "down";
  if (node.drain) return node.busy ? "draining" : "drained";
  if (node.powerSaved) return "powered-down";
  if (node.maintenance) return "maintenance";
  if (node.busy) return words.includes("free") ? "mixed" : "allocated";
  if (RESERVED.some((word) => words.includes(word))) return "reserved";
  if (words.includes("busy")) return "busy";
  return words.includes("free") ? "idle" : "initializing";
}
