// Durations, sizes and percentages as people write them. A parser gives undefined for what it cannot read.

// 30.5 days, so that a year is never short of a calendar's.
const MONTH_MS = 732 * 3_600_000;

const DURATION_UNITS: Readonly<Record<string, number>> = {
  ms: 1,
  s: 1000,
  sec: 1000,
  second: 1000,
  m: 60_000,
  min: 60_000,
  minute: 60_000,
  h: 3_600_000,
  hour: 3_600_000,
  d: 86_400_000,
  day: 86_400_000,
  w: 604_800_000,
  week: 604_800_000,
  mo: MONTH_MS,
  month: MONTH_MS,
  y: 12 * MONTH_MS,
  year: 12 * MONTH_MS,
};

/** `90s`, `1h30m` or `2 minutes`, in milliseconds. A bare number has no meaning, except 0. */
export function parseDuration(text: string): number | undefined {
  const compact = text.toLowerCase().replace(/\s+/g, "");
  if (compact === "0") return 0;
  if (!/^(\d+(\.\d+)?[a-z]+)+$/.test(compact)) return undefined;
  let total = 0;
  for (const [, amount = "", unit = ""] of compact.matchAll(/([\d.]+)([a-z]+)/g)) {
    const name = unit.length > 3 ? unit.replace(/s$/, "") : unit;
    if (!Object.hasOwn(DURATION_UNITS, name)) return undefined;
    total += Number(amount) * (DURATION_UNITS[name] ?? 0);
  }
  return Math.round(total);
}

/** The two largest units: `45s`, `3m20s`, `2d4h`. */
export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))}ms`;
  const seconds = Math.round(ms / 1000);
  const parts: [number, string][] = [
    [Math.floor(seconds / 86_400), "d"],
    [Math.floor(seconds / 3600) % 24, "h"],
    [Math.floor(seconds / 60) % 60, "m"],
    [seconds % 60, "s"],
  ];
  const first = parts.findIndex(([amount]) => amount > 0);
  const shown = parts.slice(first, first + 2).filter(([amount]) => amount > 0);
  return shown.map(([amount, unit]) => `${amount}${unit}`).join("");
}

const SIZE_PREFIXES = "kmgtpe";

/** `512M`, `4 GiB` or `1000` in bytes. As in Slurm and NHC, every prefix is a power of 1024. */
export function parseSize(text: string): number | undefined {
  const match = /^(\d+(?:\.\d+)?(?:e\+?\d+)?)\s*(?:([kmgtpe])i?)?b?$/.exec(text.trim().toLowerCase());
  if (!match) return undefined;
  const power = match[2] === undefined ? 0 : SIZE_PREFIXES.indexOf(match[2]) + 1;
  return Math.round(Number(match[1]) * 1024 ** power);
}

export function formatSize(bytes: number): string {
  let amount = bytes;
  let power = 0;
  while (Math.abs(amount) >= 1024 && power < SIZE_PREFIXES.length) {
    amount /= 1024;
    power += 1;
  }
  if (power === 0) return `${Math.round(amount)} B`;
  const rounded = Number(amount.toFixed(amount < 100 ? 1 : 0));
  return `${rounded} ${SIZE_PREFIXES.charAt(power - 1).toUpperCase()}iB`;
}

/** `90%` as 90. The sign is required, since 0.9 and 90 could both be meant. */
export function parsePercent(text: string): number | undefined {
  const match = /^(\d+(?:\.\d+)?)\s*%$/.exec(text.trim());
  return match ? Number(match[1]) : undefined;
}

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

export function formatRate(bytesPerSecond: number): string {
  return `${formatSize(bytesPerSecond)}/s`;
}

/** To three digits, since a round trip may take a fraction of a millisecond. */
export function formatLatency(seconds: number): string {
  return `${Number((seconds * 1000).toPrecision(3))} ms`;
}

/** For MPI's latency. */
export function formatMicroseconds(latencyUs: number): string {
  return `${Number(latencyUs.toPrecision(3))} us`;
}
