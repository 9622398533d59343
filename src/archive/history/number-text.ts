// A number as JSON has it, written into bytes. Most readings are short decimals, for which `String` is slow.

export const LONGEST_NUMBER = "-0.0000012345678901234567".length;
/** A short decimal is a whole number of these parts of one. */
export const SHORT_SCALE = 10_000;

const ZERO = "0".charCodeAt(0);
const MINUS = "-".charCodeAt(0);
const POINT = ".".charCodeAt(0);

const reused = Buffer.alloc(1 << 16);

/** Valid until the next call. */
export function textRoom(bytes: number): Buffer {
  return bytes <= reused.length ? reused : Buffer.allocUnsafe(bytes);
}

/** The value must be finite. -0 keeps its sign. Gives the place after it. */
export function putNumber(bytes: Buffer, start: number, value: number): number {
  let at = start;
  if (value < 0 || Object.is(value, -0)) bytes[at++] = MINUS;
  const size = Math.abs(value);
  const whole = size | 0;
  let parts = ((size - whole) * SHORT_SCALE + 0.5) | 0;
  const isShort = size < 2 ** 31 && (whole * SHORT_SCALE + parts) / SHORT_SCALE === size;
  if (!isShort) return putText(bytes, at, String(size));

  at = putWhole(bytes, at, whole);
  if (parts > 0) bytes[at++] = POINT;
  while (parts > 0) {
    const digit = ((parts * 10) / SHORT_SCALE) | 0;
    bytes[at++] = ZERO + digit;
    parts = parts * 10 - digit * SHORT_SCALE;
  }
  return at;
}

/** Only ASCII. Gives the place after it. */
export function putText(bytes: Buffer, start: number, text: string): number {
  for (let index = 0; index < text.length; index++) bytes[start + index] = text.charCodeAt(index);
  return start + text.length;
}

function putWhole(bytes: Buffer, start: number, whole: number): number {
  let end = start + 1;
  for (let rest = whole; rest >= 10; rest = (rest / 10) | 0) end++;
  for (let at = end - 1, rest = whole; at >= start; at--, rest = (rest / 10) | 0) bytes[at] = ZERO + (rest % 10);
  return end;
}
