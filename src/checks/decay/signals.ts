// The readings in which slow decay shows, and how far each must move to matter.

export interface Trait {
  /** The id of its findings. */
  readonly id: string;
  /** Which way is worse. */
  readonly direction: 1 | -1;
  /** The least difference that matters, for a node among its peers. A whole group needs half of it. */
  margin(usual: number): number;
  format(value: number): string;
}

export interface Signal {
  readonly group: string;
  readonly value: string;
  readonly trait: Trait;
  /** It is compared only at equal load: that of the node's CPUs, or the same instance's `busy_percent`. */
  readonly load?: "cpu" | "own";
  /** An idle CPU may run at any speed. */
  readonly leastLoad?: number;
}

const TEMPERATURE: Trait = {
  id: "drift-temperature",
  direction: 1,
  margin: () => 10,
  format: (value) => `${value.toFixed(1)} C`,
};

const CLOCK: Trait = {
  id: "drift-clock",
  direction: -1,
  margin: (usual) => usual * 0.1,
  format: (value) => `${(value / 1e9).toFixed(2)} GHz`,
};

const ERRORS: Trait = {
  id: "drift-errors",
  direction: 1,
  margin: (usual) => Math.max(usual * 10, 10 / 3600),
  format: (value) => `${Math.round(value * 3600)} an hour`,
};

export const SIGNALS: readonly Signal[] = [
  { group: "temperature", value: "value_celsius", trait: TEMPERATURE, load: "cpu" },
  { group: "bmc", value: "value_celsius", trait: TEMPERATURE, load: "cpu" },
  { group: "gpu", value: "temperature_celsius", trait: TEMPERATURE, load: "own" },
  { group: "clockspeed", value: "mean_hertz", trait: CLOCK, load: "cpu", leastLoad: 90 },
  { group: "ecc", value: "corrected_per_second", trait: ERRORS },
  { group: "infiniband", value: "errors_per_second", trait: ERRORS },
  { group: "network", value: "errors_per_second", trait: ERRORS },
];
