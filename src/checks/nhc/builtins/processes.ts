// NHC's check_ps_* checks of services, the load and kswapd.

import { basename } from "node:path";
import {
  BRIEFLY,
  type Builtin,
  type Call,
  commandSteps,
  consequences,
  type Entry,
  integer,
  parseOptions,
  required,
  seconds,
} from "../call.ts";

function service({ words, warn }: Call): Entry[] {
  const { operands, one, has } = parseOptions(words, "0E:SVcd:e:fkm:rsu:v");
  const name = required(operands.join(" "), "the service");
  const step = (kind: string): object[] => [{ step: `${kind}-service`, service: name }];
  // The first that applies is the only one that NHC takes.
  const remedies = [
    [has("k"), ["kill-process"]],
    [has("s"), step("stop")],
    [has("E"), commandSteps(one("E"))],
    [has("S"), step("start")],
    [has("r"), step("restart")],
    [has("c"), [{ step: "stop-service", service: name, ...BRIEFLY }, ...step("start")]],
    [has("e"), commandSteps(one("e"))],
  ] as const;
  const steps = remedies.find(([given]) => given)?.[1] ?? [];
  if (steps.length > 0 && (has("v") || has("V"))) warn("NHC passes once its action has worked; Drover's check fails");
  const forbidden = has("k") || has("s") || has("E");
  return [
    {
      id: forbidden ? `no-${name}` : name,
      check: "process",
      [has("f") ? "command_line" : "program"]: one("m") ?? `*${one("d") ?? name}`,
      user: one("u"),
      max: forbidden ? 0 : undefined,
      ...consequences(has("0"), steps),
    },
  ];
}

function anywhereInCommand(forbidden: boolean): Builtin {
  return ({ words: [command, owner, args] }) => {
    const name = basename(required(command, "the command"));
    const sought = { command_line: args ? `*${command} ${args}*` : `*${command}*`, user: owner || undefined };
    return [{ id: forbidden ? `no-${name}` : name, check: "process", ...sought, max: forbidden ? 0 : undefined }];
  };
}

export function loadLimits(words: readonly string[], convert: (limit: number) => number): Record<string, unknown> {
  const [one, five, fifteen] = words.slice(0, 3).map((word) => (word ? convert(integer(word) ?? 0) : undefined));
  return { max_one: one, max_five: five, max_fifteen: fifteen };
}

/** Of the actions log, syslog, die, kill and ignore. NHC stops at die or ignore, and only die fails. */
export function actionKeys(actions: readonly string[], { warn }: Call): Record<string, unknown> {
  const end = actions.findIndex((action) => action === "die" || action === "ignore");
  const taken = end < 0 ? actions : actions.slice(0, end + 1);
  const strange = taken.find((action) => !["log", "syslog", "die", "kill", "ignore"].includes(action));
  if (strange !== undefined) warn(`"${strange}" is no action; NHC ignores it, and so does Drover`);
  return consequences(actions.length > 0 && !taken.includes("die"), taken.includes("kill") ? ["kill-process"] : []);
}

export const PROCESSES: Readonly<Record<string, Builtin>> = {
  check_ps_service: service,
  check_ps_daemon: anywhereInCommand(false),
  check_ps_blacklist: anywhereInCommand(true),
  // NHC fails on reaching the limit, Drover on passing it, and the kernel gives two decimals.
  check_ps_loadavg: ({ words }) => [
    { id: "load", check: "load", ...loadLimits(words, (limit) => Math.max(limit * 100 - 1, 0) / 100) },
  ],
  check_ps_kswapd(call) {
    const [time, ratio, ...actions] = call.words;
    const limits = {
      max_cpu_time: seconds(required(time, "the time")),
      max_ratio: integer(required(ratio, "the ratio")),
    };
    const { severity, repair } = actionKeys(actions, call);
    if (repair !== undefined) call.warn("kill is left out: kswapd is a thread of the kernel");
    return [{ id: "kswapd", check: "kswapd", ...limits, severity }];
  },
};
