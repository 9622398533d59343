// What may be bound to a statement, so that both databases store the same thing.

type Bindable = string | number | Buffer | null;

/** libsql aborts the whole process on a value that it cannot bind, and PostgreSQL refuses NUL in text. */
export function bindable(values: readonly unknown[]): Bindable[] {
  return values.map((value) => {
    if (typeof value === "boolean") return Number(value);
    if (typeof value === "string") return Buffer.from(value).toString().replaceAll("\0", " ");
    if (typeof value === "number") return Number.isNaN(value) ? null : value;
    if (value instanceof Uint8Array) return Buffer.from(value.buffer, value.byteOffset, value.byteLength);
    if (value === null) return value;
    throw new TypeError(`a value of type ${typeof value} cannot be stored`);
  });
}
