// NHC's check_net_* checks.

import { InputError } from "../../../base/errors.ts";
import { type Builtin, commandSteps, consequences, integer, parseOptions, required, seconds } from "../call.ts";

export const NETWORK: Readonly<Record<string, Builtin>> = {
  check_net_socket({ words, warn }) {
    const { operands, one, has } = parseOptions(words, "!0ad:l:n:p:r:s:t:u:e:E:");
    if (operands.length > 0) throw new InputError(`"${operands[0]}" is not an option`);
    const absent = has("!");
    const [onFailure, onSuccess] = absent ? [one("E"), one("e")] : [one("e"), one("E")];
    if (onSuccess) warn(`the action on success, ${onSuccess}, is left out: checks change nothing`);
    const id = `socket-${one("n") ?? one("d") ?? one("l") ?? one("r") ?? one("p") ?? ""}`;
    const where = { protocol: one("p"), local: one("l"), remote: one("r"), state: one("s"), type: one("t") };
    const whose = { user: one("u"), program: one("d") };
    const effects = consequences(has("0"), commandSteps(onFailure));
    return [{ id, check: "socket", ...where, ...whose, absent: absent || undefined, ...effects }];
  },

  check_net_ping({ words, warn }) {
    const { operands, one, has } = parseOptions(words, "I:W:c:i:s:t:w:");
    required(operands[0], "the host");
    if (has("W")) warn("-W is left out: the deadline, -w, limits the wait");
    return operands.map((host) => ({
      id: `ping-${host}`,
      check: "ping",
      host,
      interface: one("I"),
      count: integer(one("c")),
      interval: one("i") && `${one("i")}s`,
      size: integer(one("s")),
      ttl: integer(one("t")) ?? 2,
      timeout: seconds(one("w") ?? "1"),
    }));
  },
};
