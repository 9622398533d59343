// A value of the configuration on one line, much as it would be typed in YAML.

export function inFlowStyle(value: unknown): string {
  if (value === null) return "-";
  if (Array.isArray(value)) return `[${value.map(inFlowStyle).join(", ")}]`;
  if (typeof value !== "object") return String(value);
  const pairs = Object.entries(value).map(([key, inner]) => `${key}: ${inFlowStyle(inner)}`);
  return `{ ${pairs.join(", ")} }`;
}
