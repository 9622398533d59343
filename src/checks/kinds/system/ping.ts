// A host that must answer the system's ping.

import { describeFailure } from "../../../base/command.ts";
import { count, duration, parsedValue } from "../../../base/config-values.ts";
import { oneLine } from "../../../base/text.ts";
import { formatDuration } from "../../../base/units.ts";
import { type CheckKind, checkKind, critical, ok, unknown } from "../../check-kind.ts";
import { permit } from "../../command-policy.ts";
import { timeout } from "../../limits.ts";
import { LoneChild } from "./lone-child.ts";

// Looking up the name comes before ping's own deadline.
const LOOKUP_MS = 10_000;

export const pingCheck: CheckKind = checkKind(
  "ping",
  () => {
    const name = parsedValue("a name or an address", (typed) => (/^[\w:][\w.:%-]*$/.test(typed) ? typed : undefined));
    return {
      host: name,
      interface: name.optional(),
      count: count.refine((value) => value >= 1 && value <= 100, "expected 1 to 100").optional(),
      interval: duration.refine((ms) => ms >= 200, "expected 200ms or more").optional(),
      size: count.optional(),
      ttl: count.optional(),
      timeout: timeout.optional(),
    };
  },
  ({ host, count: replies = 1, interval, size, ttl, timeout: timeoutMs = 5000, ...fields }) => {
    const flags = {
      c: replies,
      w: Math.ceil(timeoutMs / 1000),
      i: interval && interval / 1000,
      s: size,
      t: ttl,
      I: fields.interface,
    };
    const words = Object.entries(flags).flatMap(([flag, value]) =>
      value === undefined ? [] : [`-${flag}`, `${value}`],
    );
    return {
      pace: { everyMs: 30_000 },
      start({ machine }) {
        const child = new LoneChild();
        return async () => {
          const { program, options } = await permit("ping", { kind: "as-self" }, machine);
          const limits = { timeoutMs: timeoutMs + LOOKUP_MS, env: { LC_ALL: "C" } };
          const result = await child.run([program, "-q", "-n", ...words, host], { ...options, ...limits });
          if (result.kind !== "exited" || /not permitted|invalid/i.test(result.stderr)) {
            return unknown(describeFailure("ping", result));
          }
          if (result.status === 0) return ok(`${host} answers`);
          const seen = oneLine(result.stderr, 200) || `${/(\d+) received/.exec(result.stdout)?.[1] ?? 0} replies`;
          return critical(`${host} does not answer: ${seen} (expected ${replies} within ${formatDuration(timeoutMs)})`);
        };
      },
    };
  },
);
