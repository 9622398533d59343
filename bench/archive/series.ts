// A node's 100 series, named as a real agent names them. Their order decides how each behaves: see `Workload`.

export interface SeriesName {
  readonly group: string;
  readonly key: string;
  readonly instance?: string | undefined;
}

function series(group: string, keys: string, instances: readonly (string | undefined)[] = [undefined]): SeriesName[] {
  return instances.flatMap((instance) => keys.split(" ").map((key) => ({ group, key, instance })));
}

const PORTS = ["mlx5_0:1", "mlx5_1:1"];
const MOUNTS = ["/", "/tmp", "/var", "/scratch"];
const DISKS = ["sda", "sdb", "nvme0n1", "nvme1n1"];
const INTERFACES = ["eth0", "eth1", "ib0", "ib1"];
const CORES = Array.from({ length: 15 }, (_, core) => `coretemp/Core ${core}`);

export const SERIES: readonly SeriesName[] = [
  // 35 constants, of which 20 are zero.
  ...series("infiniband", "errors_per_second symbol_errors link_downs link_recoveries receive_errors discards", PORTS),
  ...series("network", "errors_per_second", INTERFACES),
  ...series("filesystem", "read_only", MOUNTS),
  ...series("cpu", "count"),
  ...series("infiniband", "active rate_bits_per_second", PORTS),
  ...series("filesystem", "size_bytes inodes", MOUNTS),
  ...series("memory", "swap_total_bytes total_bytes"),
  // 15 steady counters and 15 bursty ones.
  ...series("uptime", "seconds"),
  ...series("infiniband", "receive_bytes transmit_bytes receive_packets transmit_packets", PORTS),
  ...series("network", "receive_bytes transmit_bytes", INTERFACES),
  ...series("disk", "read_bytes write_bytes busy_milliseconds", DISKS),
  ...series("memory", "page_faults"),
  // 10 gauges that move in steps.
  ...series("filesystem", "used_bytes available_bytes", MOUNTS),
  ...series("memory", "used_bytes available_bytes"),
  // 25 noisy gauges.
  ...series("load", "one five fifteen"),
  ...series("pressure", "cpu_some_percent io_some_percent"),
  ...series("cpu", "busy_percent user_percent system_percent iowait_percent steal_percent"),
  ...series("temperature", "value_celsius", CORES),
];

/** What the queries ask for: a noisy gauge. */
export const QUERIED = { position: 80, group: "cpu", key: "busy_percent" } as const;
export const OTHER_GAUGES = SERIES.filter(
  ({ group, key }) => ["load", "pressure", "cpu"].includes(group) && ![QUERIED.key, "count"].includes(key),
);
