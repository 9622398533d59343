// A double as text that reads back as the same double.

export function exactNumber(value: number): string {
  return Object.is(value, -0) ? "-0" : `${value}`;
}
