// Arrays that are used again for each series, since making one takes longer than filling it.

export class Scratch {
  private array = new Float64Array(0);

  /** What it held stays as long as it need not grow. */
  atLeast(length: number): Float64Array {
    if (this.array.length < length) this.array = new Float64Array(2 * length);
    return this.array;
  }
}

/** The array, or a copy with room for `length` and more. */
export function withRoom(array: Float64Array, length: number): Float64Array {
  if (array.length >= length) return array;
  const larger = new Float64Array(Math.max(length, 2 * array.length));
  larger.set(array);
  return larger;
}

/** Undefined if the times rise already. Else their places in order of time; equal ones keep their order. */
export function orderOf(times: Float64Array, length: number): number[] | undefined {
  let at = 1;
  while (at < length && (times[at - 1] ?? 0) < (times[at] ?? 0)) at++;
  if (at >= length) return undefined;
  return Array.from({ length }, (_, place) => place).sort((a, b) => (times[a] ?? 0) - (times[b] ?? 0));
}

export function reorder(column: Float64Array, order: readonly number[]): void {
  column.set(order.map((place) => column[place] ?? 0));
}
