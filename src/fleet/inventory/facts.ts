// Which of the facts that sensors send belong in the inventory, and under which keys.

import { isWithin } from "../../contracts/envelope.ts";
import { FACT, type Facts } from "../../contracts/readings.ts";

/** The boot id and the mounts change all the time, and are left out. */
const BUILT_IN: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  "fact.system": { "system.os": "os.name", "system.kernel": "os.kernel" },
  "fact.cpu": Object.fromEntries(
    ["sockets", "cores", "threads", "hyperthreading"].map((name) => [`cpu.${name}`, `cpu.${name}`]),
  ),
};
const BUILT_IN_GROUPS = ["system", "cpu", "gpu", "mounts"];
const GPU_SOURCE = "fact.gpu";

function isBuiltIn(type: string): boolean {
  return BUILT_IN_GROUPS.includes(type.split(".")[1] ?? "");
}

export function isFromPlugin(source: string): boolean {
  return isWithin(source, FACT.name) && !isBuiltIn(source);
}

/** A built-in fact that is missing has only not been read, unless its GPU has left the bus. */
export function isStillThere(source: string, key: string, read: Readonly<Record<string, string>>): boolean {
  return source === GPU_SOURCE ? key.replace(/serial$/, "address") in read : source in BUILT_IN;
}

/** By source. `facts` are keyed like `system.kernel`; `produced` are the types that the node's plugins declare. */
export function valuesInFacts(
  facts: Facts,
  read: Readonly<Record<string, string>>,
  produced: readonly string[],
): Map<string, Record<string, string>> {
  const sources = new Map([[GPU_SOURCE, gpuSerials(facts, read)]]);
  const put = (source: string, key: string, value: string | undefined): void => {
    if (value !== undefined) sources.set(source, Object.assign(sources.get(source) ?? {}, { [key]: value }));
  };
  for (const [source, keys] of Object.entries(BUILT_IN)) {
    for (const [fact, key] of Object.entries(keys)) put(source, key, facts[fact]);
  }
  for (const [name, value] of Object.entries(facts)) {
    const key = `${FACT.name}.${name}`;
    const source = `${FACT.name}.${name.split(".")[0]}`;
    if (!isBuiltIn(key) && produced.some((type) => isWithin(key, type))) put(source, key, value);
  }
  return sources;
}

/** Only nvidia-smi knows them. It numbers only the GPUs that work, so they are matched by their place on the bus. */
function gpuSerials(facts: Facts, read: Readonly<Record<string, string>>): Record<string, string> {
  const described = Object.entries(facts).filter(([name]) => name.startsWith("gpu.gpu"));
  const serials: Record<string, string> = {};
  for (let index = 0; read[`gpu.${index}.address`] !== undefined; index++) {
    const place = `${read[`gpu.${index}.address`]}, serial `;
    const text = described.find(([, description]) => description.toLowerCase().includes(place))?.[1];
    if (text !== undefined) serials[`gpu.${index}.serial`] = text.slice(text.lastIndexOf(" ") + 1);
  }
  return serials;
}
