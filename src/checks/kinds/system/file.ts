// Files: their type, permissions, owner, age and contents. Children look at those whose mount can hang.

import type * as z from "zod";
import { type CommandOptions, type CommandResult, describeFailure } from "../../../base/command.ts";
import { choice, flag, listOf, parsedValue } from "../../../base/config-values.ts";
import { InputError } from "../../../base/errors.ts";
import { formatDuration } from "../../../base/units.ts";
import { PROBE_TIMEOUT_MS } from "../../../sensors/node/space.ts";
import { type CheckKind, checkKind, critical, ok, type Surroundings, unknown, type Verdict } from "../../check-kind.ts";
import { permit } from "../../command-policy.ts";
import { timeout } from "../../limits.ts";
import { complaintAboutLines, matchString } from "../../match-string.ts";
import { STAT_FORMAT, statusKeys, wrongStatus } from "./file-status.ts";
import { hasQuality, localStatus, readLocal, statLine } from "./local-file.ts";
import { LoneChild, linesOf, MAX_MATCHED_BYTES } from "./lone-child.ts";

/** With the letter that test(1) has for each. */
export const FILE_QUALITIES = {
  present: "e",
  regular: "f",
  directory: "d",
  link: "L",
  "block-device": "b",
  "character-device": "c",
  pipe: "p",
  socket: "S",
  readable: "r",
  writable: "w",
  executable: "x",
  "non-empty": "s",
  sticky: "k",
  setuid: "u",
  setgid: "g",
  "own-user": "O",
  "own-group": "G",
  unread: "N",
} as const;

const keys = () => ({
  path: listOf(parsedValue("an absolute path", (typed) => (/^\/[^\0]{0,4095}$/.test(typed) ? typed : undefined))),
  is: listOf(choice(Object.keys(FILE_QUALITIES) as (keyof typeof FILE_QUALITIES)[])).optional(),
  negate: flag.optional(),
  ...statusKeys(),
  lines: listOf(matchString).optional(),
  optional: flag.optional(),
  timeout: timeout.optional(),
});
type Fields = z.output<z.ZodObject<ReturnType<typeof keys>>>;

// Prints the first letter whose test fails.
const TEST_SCRIPT = 'file=$1; shift; for letter; do test "-$letter" "$file" || { echo "$letter"; break; }; done';
const ENVIRONMENT = { PATH: "/usr/bin:/bin", LC_ALL: "C" };

export const fileCheck: CheckKind = checkKind("file", keys, (fields) => {
  if (fields.path.length === 0) throw new InputError("path names no file");
  const asksStatus = Object.keys(statusKeys()).some((key) => key in fields);
  if (fields.negate && (asksStatus || fields.lines)) throw new InputError("negate goes only with is");
  return {
    pace: { everyMs: 30_000 },
    start(surroundings) {
      const inspector = new FileInspector(fields, asksStatus, surroundings);
      return () => inspector.judge();
    },
  };
});

class FileInspector {
  private readonly child = new LoneChild();
  private readonly prefix: string;
  private lastAsked = "";

  constructor(
    private readonly fields: Fields,
    private readonly asksStatus: boolean,
    private readonly node: Surroundings,
  ) {
    this.prefix = node.machine.root === "/" ? "" : node.machine.root;
  }

  async judge(): Promise<Verdict> {
    const { path: paths, is = ["present"], negate, lines } = this.fields;
    if (this.child.stuck) return this.hung();
    const asksQualities = this.fields.is !== undefined || !(this.asksStatus || lines);
    for (const path of paths) {
      this.lastAsked = path;
      const lacking = asksQualities ? await this.lacking(path) : undefined;
      if (typeof lacking === "object") return lacking;
      if (lacking !== undefined && negate) return ok(`${path} is not ${lacking}`);
      if (lacking === "present" && this.fields.optional) continue;
      if (lacking === "present") return critical(`${path} does not exist`);
      if (lacking !== undefined) return critical(`${path} is not ${lacking}`);
      const fault = (await this.statusFault(path)) ?? (await this.contentsFault(path));
      if (fault !== undefined) return fault;
    }
    if (negate) return critical(`${paths.join(", ")} must not be ${is.join(" and ")}`);
    return ok(`${paths.join(", ")}: as expected`);
  }

  private async lacking(path: string): Promise<string | Verdict | undefined> {
    const { is = ["present"], optional } = this.fields;
    // A link to nowhere is a link, though it is not present.
    const qualities = optional || !is.includes("link") ? (["present", ...is] as const) : is;
    const status = localStatus(this.node.machine, path);
    if (status) return qualities.find((quality) => !hasQuality(this.prefix + path, status, quality));
    const letters = qualities.map((quality) => FILE_QUALITIES[quality]);
    const result = await this.run(["/bin/bash", "--norc", "-c", TEST_SCRIPT, "test", this.prefix + path, ...letters]);
    if (result.kind !== "exited" || result.status !== 0) return this.trouble(path, result);
    return qualities.find((quality) => FILE_QUALITIES[quality] === result.stdout.trim());
  }

  private async statusFault(path: string): Promise<Verdict | undefined> {
    if (!this.asksStatus) return undefined;
    // Names may have to come from a directory service, which can hang.
    const asksNames = (this.fields.owner ?? this.fields.group) !== undefined;
    const status = asksNames ? undefined : localStatus(this.node.machine, path);
    if (status) return this.judgeStatus(path, statLine(status));
    const result = await this.run(["/bin/sh", "-c", 'exec stat -c "$0" "$1"', STAT_FORMAT, this.prefix + path]);
    if (result.kind !== "exited" || result.status !== 0) return this.trouble(path, result);
    return this.judgeStatus(path, result.stdout);
  }

  private judgeStatus(path: string, printed: string): Verdict | undefined {
    const wrong = wrongStatus(this.fields, printed, this.node.machine.clock.now());
    return wrong === undefined ? undefined : critical(`${path} ${wrong}`);
  }

  private async contentsFault(path: string): Promise<Verdict | undefined> {
    if (this.fields.lines === undefined) return undefined;
    // Patterns can spell out a secret, so a head reads no more than its commands could.
    const { commands, machine } = this.node;
    const policy = commands.kind === "refuse" ? ({ kind: "as-user", user: "nobody" } as const) : commands;
    const text = policy.kind === "as-self" ? readLocal(machine, path) : undefined;
    if (text !== undefined) return this.judgeContents(path, text);
    const { program, options } = await permit("head", policy, machine);
    const result = await this.run([program, "-c", `${MAX_MATCHED_BYTES + 1}`, this.prefix + path], options);
    if (result.kind !== "exited" || result.status !== 0) return this.trouble(path, result);
    if (result.truncated) return unknown(`${path} is larger than the limit of 16 MiB`);
    return this.judgeContents(path, result.stdout);
  }

  private judgeContents(path: string, text: string): Verdict | undefined {
    const trimmed = linesOf(text).map((line) => line.trim());
    const complaint = complaintAboutLines(this.fields.lines ?? [], trimmed);
    return complaint === undefined ? undefined : critical(`${path} ${complaint}`);
  }

  private run(argv: readonly string[], user?: Partial<CommandOptions>): Promise<CommandResult> {
    const limits = { timeoutMs: this.fields.timeout ?? PROBE_TIMEOUT_MS, maxOutputBytes: MAX_MATCHED_BYTES };
    return this.child.run(argv, { ...user, ...limits, cwd: "/", env: ENVIRONMENT });
  }

  private trouble(path: string, result: CommandResult): Verdict | undefined {
    if (result.kind === "timed-out") return this.hung();
    if (result.kind !== "exited" || result.status >= 126) return unknown(describeFailure("the probe", result));
    const cause = result.stderr.trim().replace(/.*: /s, "");
    if (/^(No such file|Not a directory)/.test(cause)) {
      return this.fields.optional ? undefined : critical(`${path} does not exist`);
    }
    const message = `${path} cannot be read: ${cause}`;
    return cause === "Permission denied" ? unknown(message) : critical(message);
  }

  private hung(): Verdict {
    const limit = formatDuration(this.fields.timeout ?? PROBE_TIMEOUT_MS);
    return critical(`${this.lastAsked} hangs: no answer (limit ${limit})`);
  }
}
