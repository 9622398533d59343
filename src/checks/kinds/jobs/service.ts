// A daemon that runs but does not answer. The kernel accepts connections for a stopped one, so it is really asked.

import { connect } from "node:net";
import { basename } from "node:path";
import { type CommandResult, describeFailure } from "../../../base/command.ts";
import { count, listOf, parsedValue, text } from "../../../base/config-values.ts";
import { codeOf, InputError } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";
import { formatDuration } from "../../../base/units.ts";
import { succeeded } from "../../../batch/commands.ts";
import { slurmEnvironment } from "../../../batch/slurm/client.ts";
import { type CheckKind, type CheckLogic, checkKind, critical, ok, unknown, type Verdict } from "../../check-kind.ts";
import { timeout } from "../../limits.ts";
import { bounded } from "../../match-string.ts";
import { commandCheck } from "../command.ts";
import { Lookups } from "./lookups.ts";

interface Question {
  readonly host: string;
  readonly port: number;
  readonly send: string | undefined;
  readonly expect: RegExp | undefined;
  readonly timeoutMs: number;
}

const DEFAULT_TIMEOUT_MS = 10_000;
const MOM_PORT = 15_002;
const MAX_ANSWER_LENGTH = 8192;
const LOOPBACK = /^(localhost|127\.[\d.]+|::1)$/;
const PACE = { everyMs: 60_000 };

export const serviceCheck: CheckKind = checkKind(
  "service",
  () => ({
    name: text.optional(),
    host: text.optional(),
    port: count.refine((port) => port >= 1 && port <= 65_535, "expected a port from 1 to 65535").optional(),
    send: text.optional(),
    expect: parsedValue("a regular expression", (typed) => new RegExp(typed)).optional(),
    run: listOf(text).optional(),
    timeout: timeout.optional(),
  }),
  ({ name, host, run, send, expect, port = name === "pbs_mom" && !run ? MOM_PORT : undefined, ...rest }) => {
    const timeoutMs = rest.timeout ?? DEFAULT_TIMEOUT_MS;
    // A name with a host is that of a service elsewhere.
    const subject = { service: host === undefined || LOOPBACK.test(host) ? name : undefined };
    if (port !== undefined) {
      if (run) throw new InputError("give port or run, not both");
      const question = { host: host ?? "127.0.0.1", port, send, expect, timeoutMs };
      const label = `${name ?? host ?? "the service"} on port ${port}`;
      return { pace: PACE, subject, start: () => () => askPort(label, question) };
    }
    if ((host ?? send ?? expect) !== undefined) throw new InputError("host, send and expect need a port");
    if (run) return { ...askByCommand(name ?? basename(run[0] ?? ""), run, timeoutMs), subject };
    if (name !== "slurmd") throw new InputError("say how to ask it: name: slurmd, name: pbs_mom, a port, or run");
    return {
      pace: PACE,
      subject,
      start:
        ({ machine }) =>
        async () => {
          const argv = ["scontrol", "show", "slurmd"];
          return slurmdVerdict(await machine.shared(Lookups).run(argv, timeoutMs, slurmEnvironment()));
        },
    };
  },
);

function slurmdVerdict(result: CommandResult): Verdict {
  if (succeeded(result) && /^Slurmd PID\s*= \d+/m.test(result.stdout)) return ok("slurmd answers");
  const cause = describeFailure("scontrol", result);
  const asked = result.kind === "timed-out" || (result.kind === "exited" && /slurmd_status/.test(result.stderr));
  return asked ? critical(`slurmd does not answer: ${cause}`) : unknown(`cannot ask slurmd: ${cause}`);
}

/** As a command check, under the same rules, except that whatever is not success is a fault of the service. */
function askByCommand(label: string, run: readonly string[], timeoutMs: number): CheckLogic {
  const command = commandCheck.logic({ run, timeout: timeoutMs, on_timeout: "critical" });
  return {
    pace: PACE,
    start(surroundings, control) {
      const ask = command.start(surroundings, control);
      return async () => {
        const { status, message } = await ask();
        return status === "ok" ? ok(`${label} answers`) : critical(`${label} does not answer: ${message}`);
      };
    },
  };
}

/** With nothing to expect, it hangs up: only a daemon that is at work says something, or hangs up too. */
function askPort(label: string, { host, port, send, expect, timeoutMs }: Question): Promise<Verdict> {
  return new Promise((resolve, reject) => {
    const socket = connect({ host, port }).setEncoding("utf8");
    let connected = false;
    let heard = "";
    const close = (): void => {
      clearTimeout(timer);
      socket.destroy();
    };
    const finish = (silence: string | undefined): void => {
      close();
      if (silence === undefined) resolve(ok(`${label} answers`));
      else if (heard === "") resolve(critical(`${label} does not answer: ${silence}`));
      else resolve(critical(`${label} answers "${oneLine(heard, 80)}" (expected ${expect})`));
    };
    const timer = setTimeout(() => finish(`nothing within ${formatDuration(timeoutMs)}`), timeoutMs);
    const hungUp = (): void => finish(expect || send ? "it closes the connection" : undefined);
    socket.on("connect", () => {
      connected = true;
      if (expect || send) socket.write(send ?? "");
      else socket.end();
    });
    socket.on("data", (chunk: string) => {
      heard += chunk;
      try {
        if (!expect || bounded(() => expect.test(heard))) finish(undefined);
        else if (heard.length > MAX_ANSWER_LENGTH) finish("too long");
      } catch (error) {
        close();
        reject(error);
      }
    });
    socket.on("end", hungUp);
    socket.on("error", (error) => {
      if (connected) hungUp();
      else finish(codeOf(error) === "ECONNREFUSED" ? "nothing listens there" : error.message);
    });
  });
}
