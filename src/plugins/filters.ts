// The `filters` key: which messages a node keeps to itself. Its own checks still see them.

import * as z from "zod";
import { hostlist, parsedValue } from "../base/config-values.ts";
import { adFromObject, compileRule, truthOf } from "../classad/index.ts";
import { isWithin } from "../contracts/envelope.ts";
import type { Filter } from "./plugin.ts";

export interface FilterDefinition {
  readonly nodes: ReadonlySet<string> | undefined;
  /** What the head sends to the agent. */
  readonly source: { readonly type: string; readonly drop_when?: string };
  readonly filter: Filter;
}

// Health reports are not among them: without those a node would be unknown for ever.
const FILTERABLE = /^(metric|fact|event|custom)(\.[a-z0-9_-]+)*$/;

const messageType = parsedValue("a message type under metric, fact, event or custom, such as metric.disk", (typed) =>
  FILTERABLE.test(typed.toLowerCase()) ? typed.toLowerCase() : undefined,
);

const condition = parsedValue("a ClassAd expression", compileRule);

export const filterList: z.ZodType<FilterDefinition[]> = z.array(
  z
    .strictObject({ type: messageType, drop_when: condition.optional(), nodes: hostlist.optional() })
    .transform(({ type, drop_when: dropWhen, nodes }): FilterDefinition => {
      const filter: Filter = (envelope) => {
        if (!isWithin(envelope.type, type)) return "pass";
        const matches = dropWhen === undefined || truthOf(dropWhen.evaluate(adFromObject({ ...envelope }))) === true;
        return matches ? "drop" : "pass";
      };
      return { nodes, source: { type, drop_when: dropWhen?.source }, filter };
    }),
);
