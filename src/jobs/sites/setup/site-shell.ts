// Runs scripts at a site that may have nothing but POSIX sh. A script answers with `say KEY VALUE`; all else that is
// printed there, such as a greeting, is passed over.

import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { pipeline } from "node:stream/promises";
import { messageOf } from "../../../base/errors.ts";
import { shellQuote } from "../../../base/shell-words.ts";
import { oneLine } from "../../../base/text.ts";
import { formatDuration } from "../../../base/units.ts";
import { SiteUnreachable } from "../job-site.ts";

/** `read` takes no byte beyond its line, so the rest is left for the script. */
const READ_A_SCRIPT = ["sh", "-c", 'IFS= read -r s && eval "$s"'];
const SILENCE_MS = 90_000;
const MAX_OUTPUT_LENGTH = 4 << 20;
const MAX_COMPLAINT_LENGTH = 4000;
const PIPE_GRACE_MS = 250;

export interface ScriptOptions {
  /** Set before the script runs. */
  readonly variables?: Readonly<Record<string, string>>;
  readonly input?: AsyncIterable<Buffer>;
  /** It is given up when no byte has passed either way for so long. */
  readonly silenceMs?: number;
}

/** What a script has said, in its order. */
export class Answers {
  constructor(private readonly pairs: readonly (readonly [string, string])[]) {}

  all(key: string): string[] {
    return this.pairs.filter(([said, value]) => said === key && value !== "").map(([, value]) => value);
  }

  one(key: string): string | undefined {
    return this.all(key)[0];
  }
}

export type SiteShell = (script: string, options?: ScriptOptions) => Promise<Answers>;

/** `wordsFor` gives the words that run a command there. */
export function siteShell(
  wordsFor: (command: readonly string[]) => Promise<string[]>,
  signal?: AbortSignal,
): SiteShell {
  return async (script, options = {}) => {
    signal?.throwIfAborted();
    const mark = `drover-${randomBytes(6).toString("hex")}`;
    const variables = Object.entries({ ...options.variables, mark, helpers: helpers(mark) });
    const settings = variables.map(([name, value]) => `${name}=${shellQuote(value)}`);
    const whole = [...settings, 'eval "$helpers"', "echo", `(${script}\n)`, "say ended yes"].join("\n");
    const { output, ending } = await converse(await wordsFor(READ_A_SCRIPT), asOneLine(whole), options, signal);
    signal?.throwIfAborted();
    const said = output.matchAll(new RegExp(`${mark} (\\w+) (.*)`, "g"));
    const answers = new Answers([...said].map(([, key = "", value = ""]) => [key, oneLine(value, 16_384)]));
    if (answers.one("ended") === undefined) throw new SiteUnreachable(ending);
    return answers;
  };
}

/** Also in the variable `helpers`, for a script that starts another shell. */
function helpers(mark: string): string {
  return String.raw`
    say() { printf '%s %s %s\n' ${mark} "$1" "$2"; }
    say_each() { while IFS= read -r line || [ -n "$line" ]; do say "$1" "$line"; done; }
    has() { command -v "$1" >/dev/null 2>&1; }`;
}

function asOneLine(script: string): string {
  const escaped = script.replaceAll("\\", "\\\\").replaceAll("\n", "\\n");
  return `eval "$(printf %b ${shellQuote(escaped)})"\n`;
}

function converse(
  [program = "", ...words]: readonly string[],
  line: string,
  { input, silenceMs = SILENCE_MS }: ScriptOptions,
  signal: AbortSignal | undefined,
): Promise<{ output: string; ending: string }> {
  // In a session of its own, so that Ctrl-C leaves it to Drover to tidy up.
  const child = spawn(program, words, { cwd: "/", detached: true, signal });
  let output = "";
  let complaint = "";
  let cause: string | undefined;
  const giveUp = (why: string): void => {
    cause ??= why;
    child.kill();
  };
  const silence = setTimeout(() => giveUp(`${program} gave no answer within ${formatDuration(silenceMs)}`), silenceMs);
  child.on("error", (error) => giveUp(`${program}: ${messageOf(error)}`));
  child.stdout.setEncoding("utf8").on("data", (text: string) => {
    silence.refresh();
    if (output.length < MAX_OUTPUT_LENGTH) output += text;
    else giveUp("the site prints more than 4 MiB");
  });
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    complaint = (complaint + text).slice(-MAX_COMPLAINT_LENGTH);
  });
  // What the script has left running, or a shared connection, may keep the pipes open.
  child.once("exit", () => {
    const closePipes = (): void => {
      for (const pipe of [child.stdout, child.stderr]) pipe.destroy();
    };
    setTimeout(() => setImmediate(closePipes), PIPE_GRACE_MS).unref();
  });
  // A script that fails stops reading, and says why.
  pipeline(async function* () {
    yield line;
    for await (const chunk of input ?? []) {
      silence.refresh();
      yield chunk;
    }
  }, child.stdin).catch(() => {});

  return new Promise((resolve) => {
    child.once("close", (status) => {
      clearTimeout(silence);
      const said = oneLine(complaint.trim().split("\n").slice(-2).join(" "), 300) || "it has run no shell there";
      resolve({ output, ending: cause ?? `${program} exited with status ${status}: ${said}` });
    });
  });
}
