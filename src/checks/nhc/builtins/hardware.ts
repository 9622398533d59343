// NHC's check_hw_*, check_dmi_* and NVIDIA checks.

import { type Builtin, type Call, type Entry, integer, parseOptions, required, size, sizeOrShare } from "../call.ts";

function installed(id: string, key: string): Builtin {
  return ({ words: [min, max, fudge], warn }) => {
    if (!max) warn("NHC takes a missing maximum for 0; Drover sets none");
    const limits = { [`min_${key}`]: size(required(min, "the minimum")), [`max_${key}`]: size(max) };
    return [{ id, check: "memory", ...limits, tolerance: sizeOrShare(fudge) }];
  };
}

function free(id: string, key: string): Builtin {
  return ({ words: [min] }) => [{ id, check: "memory", [key]: size(required(min, "the minimum")) }];
}

function gpuHealth(tool: string): Builtin {
  return ({ warn }) => {
    warn(`Drover's own GPU check takes the place of ${tool}, and of any options set for it`);
    return [{ id: "gpu-health", check: "gpu", required: true }];
  };
}

function memoryErrors({ variables, warn }: Call): Entry[] {
  warn("Drover reads the kernel's EDAC counters, not mcelog, and counts uncorrected errors since boot, not a day");
  const corrected = integer(variables.get("MCELOG_MAX_CORRECTED_RATE")) ?? 9;
  const uncorrected = integer(variables.get("MCELOG_MAX_UNCORRECTED_RATE")) ?? 0;
  return [{ id: "memory-errors", check: "ecc", max_corrected_per_day: corrected, max_uncorrected: uncorrected }];
}

function dmi(words: readonly string[], keys: Record<string, unknown>): Entry[] {
  const negated = words[0] === "!";
  const match = required(words.slice(negated ? 1 : 0).join(" "), "the pattern");
  return [{ id: `dmi-${match}`, check: "dmi", match, ...keys, ...(negated && { absent: true }) }];
}

export const HARDWARE: Readonly<Record<string, Builtin>> = {
  check_hw_cpuinfo: ({ words: [sockets, cores, threads] }) => [
    { id: "cpu-count", check: "cpu", sockets: integer(sockets), cores: integer(cores), threads: integer(threads) },
  ],
  check_hw_physmem: installed("memory-size", "total"),
  check_hw_swap: installed("swap-size", "swap"),
  check_hw_mem: installed("memory-with-swap-size", "total_with_swap"),
  check_hw_physmem_free: free("memory-free", "min_free"),
  check_hw_swap_free: free("swap-free", "min_swap_free"),
  check_hw_mem_free: free("memory-with-swap-free", "min_free_with_swap"),
  check_hw_ib: ({ words: [rate, device] }) => [
    {
      id: `ib-${device || rate || "port"}`,
      check: "infiniband",
      rate: rate ? Number(rate) || rate : undefined,
      device: device || undefined,
    },
  ],
  check_hw_eth: ({ words: [name] }) => [
    { id: `interface-${name}`, check: "ethernet", interface: required(name, "the interface"), link: false },
  ],
  check_hw_gm: ({ words: [name] }) => [
    { id: `myrinet-${name}`, check: "ethernet", interface: required(name, "the interface"), link: false },
    { id: "myrinet-driver", check: "file", path: "/proc/modules", lines: "gm *" },
  ],
  check_hw_mcelog: memoryErrors,
  check_nv_healthmon: gpuHealth("nvidia-healthmon"),
  check_nvsmi_healthmon: gpuHealth("nvidia-smi's exit status"),
  check_dmi_data_match({ words }) {
    const { operands, one, has } = parseOptions(words, "!nh:t:");
    return dmi(operands, { type: one("t"), handle: one("h"), absent: has("!") || has("n") || undefined });
  },
  check_dmi_raw_data_match: ({ words }) => dmi(words, { raw: true }),
};
