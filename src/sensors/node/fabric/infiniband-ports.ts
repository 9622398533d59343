// InfiniBand ports and their counters, from the files of sysfs or the output of ibstat and perfquery.

export interface Port {
  /** As in mlx5_0:1. */
  readonly name: string;
  readonly device: string;
  readonly number: string;
  /** In capitals: ACTIVE, INIT, ARMED, DOWN. */
  readonly state: string;
  /** LinkUp, Polling, Disabled and so on. */
  readonly physicalState: string;
  /** NaN where the driver gives none. */
  readonly gigabits: number;
  /** RoCE or iWARP. */
  readonly overEthernet: boolean;
  readonly counters: Counters;
}

/** By their names in sysfs. One that is not a number, such as "N/A (no PMA)", is absent. */
export type Counters = Readonly<Record<string, number>>;

// A counter of the classic set stops at its greatest value instead of wrapping.
const COUNTERS = [
  { file: "symbol_error", label: "SymbolErrorCounter", bits: 16, error: true },
  { file: "link_error_recovery", label: "LinkErrorRecoveryCounter", bits: 8, error: true },
  { file: "port_rcv_errors", label: "PortRcvErrors", bits: 16, error: true },
  { file: "local_link_integrity_errors", label: "LocalLinkIntegrityErrors", bits: 4, error: true },
  { file: "excessive_buffer_overrun_errors", label: "ExcessiveBufferOverrunErrors", bits: 4, error: true },
  { file: "link_downed", label: "LinkDownedCounter", bits: 8, error: false },
  { file: "port_xmit_discards", label: "PortXmitDiscards", bits: 16, error: false },
  { file: "port_rcv_data", label: "PortRcvData", bits: 32, error: false },
  { file: "port_xmit_data", label: "PortXmitData", bits: 32, error: false },
];

/** Those that blame this link. Discards come from congestion, and remote errors from another link. */
export const ERROR_COUNTERS: readonly string[] = COUNTERS.filter(({ error }) => error).map(({ file }) => file);

const PORT_FILES = ["state", "phys_state", "rate", "link_layer", ...COUNTERS.map(({ file }) => `counters/${file}`)];
export const SYSFS_PATTERNS: readonly string[] = PORT_FILES.map((file) => `sys/class/infiniband/*/ports/*/${file}`);

export function isActive(port: Port): boolean {
  return port.state.startsWith("ACTIVE") && port.physicalState === "LinkUp";
}

export function isSaturated(counters: Counters, name: string): boolean {
  return COUNTERS.some(({ file, bits }) => file === name && counters[name] === 2 ** bits - 1);
}

/** Throws for a state that is none. */
export function portsInSysfs(files: ReadonlyMap<string, string>): Port[] {
  const ports: Port[] = [];
  for (const [path, text] of files) {
    const [, folder, device = "", number = ""] = /^(.*\/([^/]+)\/ports\/(\d+))\/state$/.exec(path) ?? [];
    if (folder === undefined) continue;
    const state = /^\d+: *(\w+)/.exec(text)?.[1];
    if (state === undefined) throw new Error(`/${path} holds "${text}", which is not a port state`);
    // Some drivers for Ethernet have no physical state.
    const physicalState = /^\d+: *([A-Za-z].*)/.exec(files.get(`${folder}/phys_state`) ?? "")?.[1]?.trim();
    ports.push({
      name: `${device}:${number}`,
      device,
      number,
      state: state.toUpperCase(),
      physicalState: physicalState ?? (state === "ACTIVE" ? "LinkUp" : "unknown"),
      gigabits: Number.parseFloat(files.get(`${folder}/rate`) ?? ""),
      overEthernet: files.get(`${folder}/link_layer`)?.trim() === "Ethernet",
      counters: countersFrom(({ file }) => files.get(`${folder}/counters/${file}`)),
    });
  }
  return ports;
}

/** Without counters. Throws for output that is not ibstat's. */
export function parseIbstat(output: string): Port[] {
  const [before = "", ...adapters] = output.split(/^CA '/m);
  if (adapters.length === 0 && before.trim() !== "") throw new Error(`ibstat printed "${before.trim().slice(0, 80)}"`);
  return adapters.flatMap((adapter) => {
    const device = adapter.slice(0, adapter.indexOf("'"));
    const [, ...sections] = adapter.split(/^\s*Port (?=\d+:)/m);
    return sections.map((section): Port => {
      const field = (label: string): string | undefined => new RegExp(`^\\s*${label}: *(\\S+)`, "m").exec(section)?.[1];
      const number = String(Number.parseInt(section, 10));
      const state = field("State")?.toUpperCase().replace("INITIALIZING", "INIT");
      const physicalState = field("Physical state");
      if (!state || !physicalState) throw new Error(`ibstat printed no state for ${device}:${number}`);
      const link = { gigabits: Number(field("Rate")), overEthernet: field("Link layer") === "Ethernet" };
      return { name: `${device}:${number}`, device, number, state, physicalState, ...link, counters: {} };
    });
  });
}

/** Of the first port in the output. */
export function parsePerfquery(output: string): Counters {
  return countersFrom(({ label }) => new RegExp(`^${label}:\\.*(.*)$`, "m").exec(output)?.[1]);
}

function countersFrom(textOf: (counter: { file: string; label: string }) => string | undefined): Counters {
  const counters: Record<string, number> = {};
  for (const counter of COUNTERS) {
    const text = textOf(counter)?.trim() ?? "";
    if (/^\d+$/.test(text)) counters[counter.file] = Number(text);
  }
  return counters;
}
