// Nodes and clusters as some monitor sees them, whether Drover's agents or another's, in Drover's names and units.

export interface MpiInstallation {
  /** As GLUE's tags have it: OPENMPI, MPICH, MVAPICH2, INTELMPI. */
  readonly flavour: string;
  readonly version?: string;
}

/** What does not change while a node runs. What is not known is left out. */
export interface NodeHardware {
  readonly cpuModel?: string;
  readonly cpuVendor?: string;
  readonly cpuMhz?: number;
  /** Of one logical CPU. */
  readonly bogomips?: number;
  readonly logicalCpus?: number;
  readonly sockets?: number;
  /** Of all sockets. */
  readonly cores?: number;
  /** As fitted, which is a little more than the kernel counts. */
  readonly memoryBytes?: number;
  /** As `uname -m` has it. */
  readonly architecture?: string;
  readonly osName?: string;
  readonly osRelease?: string;
  readonly kernel?: string;
  readonly gpus?: number;
  readonly gpuModel?: string;
  readonly mpi?: readonly MpiInstallation[];
}

export interface ObservedNode {
  readonly name: string;
  /** The monitor's own name for its cluster. */
  readonly cluster?: string;
  /** The monitor has lost it; these are its last values. */
  readonly stale: boolean;
  /** By series, such as `cpu.count` and `filesystem.free_bytes{/}`. */
  readonly readings: Readonly<Record<string, number>>;
  readonly hardware: NodeHardware;
}

/** A cluster or grid of which a monitor gives only totals. */
export interface ObservedTotals {
  readonly name: string;
  readonly hostsUp: number;
  readonly hostsDown: number;
  /** By series: the sum over the hosts that have it, and how many those are. */
  readonly readings: Readonly<Record<string, { readonly sum: number; readonly count: number }>>;
  readonly meanCpuMhz?: number;
  /** Nothing new is heard of it; these are its last values. */
  readonly stale?: boolean;
}

export interface Observation {
  readonly nodes: readonly ObservedNode[];
  readonly totals: readonly ObservedTotals[];
}
