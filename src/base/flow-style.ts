// A value of the configuration on one line, much as it would be typed in YAML.

export function inFlowStyle(value: unknown): string {
  if (value === null) return "-";
  if (value === "") return '""';
  if (Array.isArray(value)) return `[${value.map(asItem).join(", ")}]`;
  if (typeof value !== "object") return String(value);
  const pairs = Object.entries(value).map(([key, inner]) => `${key}: ${asItem(inner)}`);
  return `{ ${pairs.join(", ")} }`;
}

/** A comma in a text would read as the end of the item. */
function asItem(value: unknown): string {
  return typeof value === "string" && value.includes(",") ? JSON.stringify(value) : inFlowStyle(value);
}
