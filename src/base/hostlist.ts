// Slurm hostlists: `n[01-16,20],login`. A range is padded to the width of its lower bound.

import { InputError } from "./errors.ts";
import { oneLine } from "./text.ts";

export const MAX_HOSTS = 200_000;
export const NODE_NAME = /^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$/;

/** The names in order, each once. */
export function expandHostlist(text: string, limit = MAX_HOSTS): string[] {
  const refuse = (cause: string): never => {
    throw new InputError(`hostlist "${oneLine(text, 80)}": ${cause}`);
  };
  const names = new Set<string>();
  let expanded = 0;
  for (const item of splitItems(text, refuse)) {
    for (const name of expandItem(item, MAX_HOSTS - expanded, refuse)) {
      if (!NODE_NAME.test(name)) refuse(`"${oneLine(name, 40)}" is not a node name (letters, digits, _ . -)`);
      names.add(name);
      expanded += 1;
    }
  }
  if (names.size === 0) refuse("names no node");
  if (names.size > limit) refuse(`more than ${limit} nodes`);
  return [...names];
}

type Refuse = (cause: string) => never;

function splitItems(text: string, refuse: Refuse): string[] {
  const items: string[] = [];
  let start = 0;
  let open = false;
  for (let index = 0; index < text.length; index++) {
    const character = text.charAt(index);
    if (character === "[" || character === "]") {
      if (open === (character === "[")) refuse(`unexpected ${character} at character ${index + 1}`);
      open = !open;
    } else if (!open && /[,\s]/.test(character)) {
      items.push(text.slice(start, index));
      start = index + 1;
    }
  }
  if (open) refuse("a [ is never closed");
  return [...items, text.slice(start)].filter((item) => item !== "");
}

function expandItem(item: string, room: number, refuse: Refuse): string[] {
  let names = [""];
  for (const [index, part] of item.split(/[[\]]/).entries()) {
    const endings = index % 2 === 0 ? [part] : expandRanges(part, refuse);
    if (names.length * endings.length > room) refuse(`more than ${MAX_HOSTS} nodes`);
    names = names.flatMap((name) => endings.map((ending) => name + ending));
  }
  return names;
}

function expandRanges(ranges: string, refuse: Refuse): string[] {
  const numbers: string[] = [];
  for (const range of ranges.split(",")) {
    const match = /^\s*(\d{1,15})\s*(?:-\s*(\d{1,15})\s*)?$/.exec(range);
    if (!match) return refuse(`"${oneLine(range, 40)}" is not a number or a range such as 01-16`);
    const [, low = "", high = low] = match;
    if (Number(high) < Number(low)) refuse(`the range ${low}-${high} runs backwards`);
    if (numbers.length + Number(high) - Number(low) >= MAX_HOSTS) refuse(`more than ${MAX_HOSTS} nodes`);
    for (let number = Number(low); number <= Number(high); number++) {
      numbers.push(String(number).padStart(low.length, "0"));
    }
  }
  return numbers;
}

export function withoutDomain(host: string): string {
  return host.replace(/\..*/, "");
}

/** Orders n2 before n10. */
export function compareNodeNames(a: string, b: string): number {
  return compareKeys(orderKeyOf(a), orderKeyOf(b));
}

/** In the order of `compareNodeNames`, and several times as fast on a long list. */
export function sortedByNodeName<Item>(items: Iterable<Item>, nameOf: (item: Item) => string): Item[] {
  const keyed = [...items].map((item) => ({ item, key: orderKeyOf(nameOf(item)) }));
  return keyed.sort((a, b) => compareKeys(a.key, b.key)).map(({ item }) => item);
}

function orderKeyOf(name: string): string {
  return `${name.replace(/\d+/g, (digits) => digits.padStart(16, "0"))} ${name}`;
}

function compareKeys(left: string, right: string): number {
  return Number(left > right) - Number(left < right);
}

/** The shortest usual spelling: names that differ only in a final number are folded. */
export function compressHostlist(names: Iterable<string>): string {
  return compressOrdered(sortedByNodeName(new Set(names), String));
}

/** For names that are distinct and in the order of `compareNodeNames`, which is most of the work. */
export function compressOrdered(names: readonly string[]): string {
  const groups = new Map<string, { prefix: string; runs: { low: string; high: string }[] }>();
  for (const name of names) {
    const [, prefix = name, digits] = /^(.*?)(\d{1,15})$/.exec(name) ?? [];
    const key = digits === undefined ? name : `${prefix}[`;
    const group = groups.get(key) ?? { prefix, runs: [] };
    groups.set(key, group);
    if (digits === undefined) continue;
    const run = group.runs.at(-1);
    if (run && String(Number(run.high) + 1).padStart(run.low.length, "0") === digits) run.high = digits;
    else group.runs.push({ low: digits, high: digits });
  }
  const items = [...groups.values()].map(({ prefix, runs }) => {
    const ranges = runs.map(({ low, high }) => (low === high ? low : `${low}-${high}`)).join(",");
    return /[,-]/.test(ranges) ? `${prefix}[${ranges}]` : prefix + ranges;
  });
  return items.join(",");
}
