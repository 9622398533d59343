// A process that must run, or must not run too often.

import { count, parsedValue } from "../../base/config-values.ts";
import { InputError } from "../../base/errors.ts";
import { plural } from "../../base/text.ts";
import { type CheckKind, checkKind, critical, ok, unknown } from "../check-kind.ts";

export const processCheck: CheckKind = checkKind(
  "process",
  () => ({
    name: parsedValue("a process's name without its folder, such as sshd", (typed) =>
      /^[^/\p{Cc}]\P{Cc}{0,254}$/u.test(typed) ? typed : undefined,
    ),
    min: count.optional(),
    max: count.optional(),
  }),
  ({ name, max, min = max === 0 ? 0 : 1 }) => {
    if (max !== undefined && min > max) throw new InputError(`min (${min}) is more than max (${max})`);
    if (max === undefined && min === 0) throw new InputError("with min: 0 and no max, this check could never fail");
    return {
      sensors: ["process"],
      processes: [{ name, enough: max === undefined ? min : Number.POSITIVE_INFINITY }],
      start:
        ({ readings, machine }) =>
        () => {
          const running = readings.value("process", "count", name);
          const seen = `${name} has ${plural(running, "process", "processes")}`;
          if (max !== undefined && running > max) return critical(`${seen} (limit ${max})`);
          if (machine.processes.partial && (running < min || max !== undefined)) {
            return unknown(`${seen} in sight, but /proc hides those of other users; run as root`);
          }
          if (running >= min) return ok(seen);
          return critical(
            running === 0 ? `${name} is not running (0 processes, minimum ${min})` : `${seen} (minimum ${min})`,
          );
        },
    };
  },
);
