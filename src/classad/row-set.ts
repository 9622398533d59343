// A set of a table's rows, as the bits of a bigint: `&` and `|` then handle thousands of rows in a microsecond.

export type RowSet = bigint;

export function allRows(count: number): RowSet {
  return (1n << BigInt(count)) - 1n;
}

/** `count` is the number of rows in the table. */
export function rowSetOf(rows: readonly number[], count: number): RowSet {
  const bytes = Buffer.alloc((count >> 3) + 1);
  const last = bytes.length - 1;
  for (let at = 0; at < rows.length; at++) {
    const row = rows[at] as number;
    const place = last - (row >> 3);
    bytes[place] = (bytes[place] as number) | (1 << (row & 7));
  }
  return BigInt(`0x${bytes.toString("hex")}`);
}

/** In their order. */
export function rowsIn(set: RowSet): number[] {
  const digits = set.toString(2);
  const last = digits.length - 1;
  const rows: number[] = [];
  for (let at = digits.indexOf("1"); at >= 0; at = digits.indexOf("1", at + 1)) rows.push(last - at);
  return rows.reverse();
}

/** The set must not be empty. */
export function lastRowIn(set: RowSet): number {
  const digits = set.toString(32);
  return 5 * (digits.length - 1) + 31 - Math.clz32(Number.parseInt(digits.charAt(0), 32));
}
