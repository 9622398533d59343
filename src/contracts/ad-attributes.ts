// Attributes that a plugin on the head adds to its site's ads, with the message `custom.attributes`.

import * as z from "zod";

export const ATTRIBUTES_TYPE = "custom.attributes";
export const MAX_ATTRIBUTES = 500;

const RESERVED = /^(glue|drover|groupglue)|^(requirements|true|false|undefined|error|is|isnt)$/i;

const name = z
  .string()
  .regex(/^[A-Za-z]\w{0,63}$/, "expected a name of up to 64 letters, digits and _")
  .refine((typed) => !RESERVED.test(typed), "this name is Drover's, GLUE's or the language's own");
const text = z.string().max(500);
const value = z.union([z.number(), z.boolean(), text, z.array(text).max(100)]);
const scope = z.string().min(1).max(400);

export const adAttribute = z.object({
  name,
  value,
  queue: scope.nullable().describe("null: of every queue"),
  subCluster: scope.nullable(),
});
export type AdAttribute = z.infer<typeof adAttribute>;

export const attributesMessage = z.strictObject({
  /** Null takes one back. */
  values: z.record(z.string(), value.nullable()),
  queue: scope.nullish(),
  subcluster: scope.nullish(),
  /** In seconds. */
  lasting: z.number().min(1).max(86_400).default(600),
});
export type AttributesMessage = z.infer<typeof attributesMessage>;
