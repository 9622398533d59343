// The speed of one logical CPU: as the site has measured it, or else a guess from its clock.

import type { SubCluster } from "../../contracts/site-model.ts";
import { hundredths } from "../model/statistics.ts";
import type { HostSettings } from "../settings.ts";

// WLCG's conversion.
const SI00_PER_HEPSPEC = 250;
const SI00_PER_MHZ = 1;
const X86_BOGOMIPS_PER_MHZ = 2;

export function benchmarkOf(host: SubCluster["host"], given: HostSettings["benchmark"] = {}): SubCluster["benchmark"] {
  const measured = given.si00 ?? (given.hepspec06 && Math.round(given.hepspec06 * SI00_PER_HEPSPEC));
  const si00 = measured ?? estimate(host);
  return {
    si00,
    sf00: given.sf00 ?? (measured === undefined ? si00 : null),
    hepspec06: given.hepspec06 ?? (si00 && hundredths(si00 / SI00_PER_HEPSPEC)),
    estimated: measured === undefined && si00 !== null,
  };
}

function estimate({ cpuMhz, bogomips, architecture }: SubCluster["host"]): number | null {
  // Elsewhere bogomips count a timer, which says nothing of the CPU.
  const isX86 = /^(x86|i\d86)/.test(architecture ?? "");
  const mhz = cpuMhz ?? (isX86 && bogomips ? bogomips / X86_BOGOMIPS_PER_MHZ : null);
  return mhz && Math.round(mhz * SI00_PER_MHZ);
}
