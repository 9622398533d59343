// Makes a sensor of an unchanged Nagios plugin. A small shell stays and runs it for each sample, so that it is contained
// and accounted like any plugin, and the agent itself need not fork.

import { randomUUID } from "node:crypto";
import { basename } from "node:path";
import { oneLine } from "../../base/text.ts";
import { formatSize } from "../../base/units.ts";
import { CHECK_STATUSES } from "../../contracts/health.ts";
import type { ParameterValues } from "../../contracts/plugin-protocol.ts";
import { type Dialect, type Hearer, Misconduct } from "./dialect.ts";
import { MAX_LINE_BYTES } from "./limits.ts";
import { readNagiosOutput } from "./nagios-output.ts";

/** The plugin's words are arguments, never part of the script. The closing word ends each answer on both streams. */
const RUNNER = `
while read -r op id closing; do
  if [ "$op" = sample ]; then "$@" </dev/null; fi
  printf '\\n%s %s %s %s\\n' "$closing" "$op" "$id" "$?"
  printf '\\n%s\\n' "$closing" >&2
done`;

const PLACEHOLDER = /\{(\{[a-z]\w*\})\}|\{([a-z]\w*)\}/gi;

/** The parameters that a word names. `{{name}}` stands for the text `{name}`. */
export function placeholdersOf(word: string): string[] {
  return [...word.matchAll(PLACEHOLDER)].flatMap(([, , name]) => name?.toLowerCase() ?? []);
}

/** A list that is a whole word gives a word for each item; within a word its items are joined by commas. */
export function fillIn(words: readonly string[], config: ParameterValues): string[] {
  return words.flatMap((word) => {
    const whole = config[/^\{(\w+)\}$/.exec(word)?.[1]?.toLowerCase() ?? ""];
    if (Array.isArray(whole)) return whole;
    return word.replace(PLACEHOLDER, (_, literal?: string, name = "") => literal ?? String(config[name.toLowerCase()]));
  });
}

export function nagiosDialect(argv: readonly string[], name: string, hearer: Hearer): Dialect {
  const closing = randomUUID();
  const program = basename(argv[0] ?? "");
  let output = "";
  let complaint = "";
  let ending: string[] | undefined;
  let errorsEnded = false;

  const report = (id: number, exitStatus: number, printed: string, complained: string): void => {
    const { text, instances } = readNagiosOutput(printed);
    const said = oneLine(text || complained, 1000);
    const exit = `${program} exited with status ${exitStatus}`;
    const status = CHECK_STATUSES[exitStatus];
    if (status === undefined) {
      hearer.failed(id, said ? `${exit}: ${said}` : exit);
      return;
    }
    if (Object.keys(instances).length > 0) hearer.publish(`metric.${name}`, { instances });
    hearer.publish(`check.${name}`, { status, message: said || exit });
    hearer.done(id, undefined);
  };

  const answerIfEnded = (): void => {
    if (!ending || !errorsEnded) return;
    const [, op, id, exitStatus] = ending;
    const [printed, complained] = [output, complaint];
    output = "";
    complaint = "";
    ending = undefined;
    errorsEnded = false;
    if (op === "sample") report(Number(id), Number(exitStatus), printed, complained);
    else hearer.done(Number(id), undefined);
  };

  return {
    argv: ["/bin/sh", "-c", RUNNER, name, ...argv],
    encode: (request) => `${request.op} ${"id" in request ? request.id : 0} ${closing}`,
    line(text) {
      if (text.startsWith(closing)) ending = text.split(" ");
      else output += `${text}\n`;
      if (output.length > MAX_LINE_BYTES) throw new Misconduct(`printed more than ${formatSize(MAX_LINE_BYTES)}`);
      answerIfEnded();
    },
    errorLine(text) {
      if (text === closing) {
        errorsEnded = true;
        answerIfEnded();
      } else if (text.trim() !== "") {
        complaint = text;
        hearer.remark(text);
      }
    },
  };
}
