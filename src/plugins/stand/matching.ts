// Whether a payload is what a test's `with` describes.

const NUMBER = String.raw`[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?`;
const BOUND = new RegExp(String.raw`^(?:(<=|>=|<|>)?\s*(${NUMBER})|(${NUMBER})\s*\.\.\s*(${NUMBER}))$`, "i");

/** `3`, `> 80` or `1..5`. */
export function parseBound(typed: string): ((value: number) => boolean) | undefined {
  const match = BOUND.exec(typed.trim());
  if (!match) return undefined;
  const [, operator, limit, least, most] = match;
  if (limit === undefined) return (value) => value >= Number(least) && value <= Number(most);
  switch (operator) {
    case "<":
      return (value) => value < Number(limit);
    case "<=":
      return (value) => value <= Number(limit);
    case ">":
      return (value) => value > Number(limit);
    case ">=":
      return (value) => value >= Number(limit);
    default:
      return (value) => value === Number(limit);
  }
}

/** A metric's values may be named directly. */
export function payloadFits(wanted: Readonly<Record<string, unknown>>, payload: unknown): boolean {
  if (!isMap(payload)) return false;
  return fits(wanted, isMap(payload.values) ? { ...payload.values, ...payload } : payload, "");
}

function fits(wanted: unknown, came: unknown, key: string): boolean {
  if (Array.isArray(wanted)) {
    return Array.isArray(came) && came.length === wanted.length && wanted.every((item, at) => fits(item, came[at], ""));
  }
  if (isMap(wanted)) {
    const has = (name: string, value: unknown): boolean =>
      isMap(came) && Object.hasOwn(came, name) && fits(value, came[name], name);
    return Object.entries(wanted).every(([name, value]) => has(name, value));
  }
  if (typeof came === "number") return parseBound(String(wanted))?.(came) ?? false;
  if (typeof came === "boolean") return String(wanted).toLowerCase() === String(came);
  if (typeof came !== "string") return wanted === came;
  return key === "message" ? came.includes(String(wanted)) : came === String(wanted);
}

function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
