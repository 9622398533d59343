// How the output of well-known tools is read. A job's `reader` stands for these rules.

export interface Reader {
  readonly require: readonly string[];
  readonly forbid: readonly string[];
  /** The figure to which the job's `min` and `tolerance` apply. */
  readonly value?: { readonly name: string; readonly pattern: string; readonly unit: string };
}

export const READER_NAMES = ["dcgm", "nccl", "perftest"] as const;

export const READERS: Readonly<Record<(typeof READER_NAMES)[number], Reader>> = {
  // A cell of the table says `Fail - GPU: 3` in DCGM 3, and `GPU3: Fail` in DCGM 4.
  dcgm: { require: ["\\| Pass\\b"], forbid: ["\\| (\\w+: )?Fail\\b"] },
  nccl: {
    require: ["# Out of bounds values +: 0 OK"],
    forbid: ["# (Out of bounds values|Avg bus bandwidth) .* FAILED"],
    value: { name: "bus_bandwidth", pattern: "# Avg bus bandwidth +: (\\S+)", unit: "GB/s" },
  },
  // Without --report_gbits the same column is in MiB/s, which would pass any limit that is meant in Gb/s.
  perftest: {
    require: ["BW average\\[Gb/sec\\]"],
    forbid: [],
    value: { name: "bandwidth", pattern: "^ *\\d+\\s+\\d+\\s+[\\d.]+\\s+([\\d.]+)\\s+[\\d.]+", unit: "Gb/s" },
  },
};
