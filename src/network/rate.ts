// Bandwidth as people write it. Networks are sold in bits and files are sized in bytes, so the unit must say which.

import { parseSize } from "../base/units.ts";

const BIT_PREFIXES = "kmgt";

/** `800Mbit/s`, `1 Gbps` or `100MB/s`, in bytes a second. Bits count in thousands, and bytes as sizes do. */
export function parseRate(text: string): number | undefined {
  const compact = text.replace(/\s+/g, "");
  if (/B(\/s|ps)$/.test(compact)) return parseSize(compact.slice(0, -2));
  const [, amount, prefix] = /^(\d+(?:\.\d+)?)([kmgt])?(?:bits?(?:\/s)?|bps)$/i.exec(compact) ?? [];
  if (amount === undefined) return undefined;
  const power = prefix === undefined ? 0 : BIT_PREFIXES.indexOf(prefix.toLowerCase()) + 1;
  return (Number(amount) * 1000 ** power) / 8;
}
