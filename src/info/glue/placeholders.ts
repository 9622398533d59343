// The numbers that GLUE publishes in place of "no limit" and "not known".

export const NO_LIMIT = 999_999_999;
export const UNKNOWN_JOBS = 444_444;
export const UNKNOWN_SECONDS = 2_146_660_842;

/** Also 2^31-1, 2^32-1 and 2^64-1, which other providers publish, and rows of six or more fours or nines. */
export function isPlaceholder(value: number): boolean {
  return value >= NO_LIMIT || /^(4{6,}|9{6,})$/.test(String(value));
}

/** Rounded down, since a job that is matched to it must fit, but not to 0, which many read as no limit. */
export function limitInMinutes(seconds: number | null): number {
  return seconds === null ? NO_LIMIT : Math.min(Math.max(Math.floor(seconds / 60), 1), NO_LIMIT);
}
