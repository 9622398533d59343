// The `inventory` key of the configuration.

import * as z from "zod";
import { listOf, parsedValue, whenGiven } from "../../base/config-values.ts";

const matching = (wanted: string, pattern: RegExp) =>
  parsedValue(wanted, (typed) => (pattern.test(typed.trim()) ? typed.trim() : undefined));

function upTo(limit: number, item: z.ZodType<string>) {
  return listOf(item)
    .refine((items) => items.length <= limit, `expected at most ${limit}`)
    .prefault([]);
}

function inventory() {
  const key = matching("one key, such as fact.licence.host or nic.*.model", /^[^\s,]{1,160}$/);
  return z.strictObject({
    packages: upTo(200, matching("the name of one package, such as glibc or slurm*", /^[\w*][\w.+*-]{0,99}$/)),
    mpi: upTo(50, matching("an absolute folder, such as /sw/openmpi/*", /^\/[^\p{Cc}]{1,120}$/u)),
    per_node: upTo(200, key),
    ignore: upTo(200, key),
  });
}

export const INVENTORY_KEYS = { inventory: whenGiven(inventory) };
