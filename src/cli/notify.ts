// `drover silence` and `drover notify`.

import type { Command } from "commander";
import { InputError } from "../base/errors.ts";
import type { SilenceRecord } from "../contracts/notify.ts";
import { localTime } from "./node-text.ts";
import { connectToHead, durationArgument, JSON_FLAG } from "./options.ts";
import { type JsonOption, note, report, table } from "./output.ts";

interface AddFlags extends JsonOption {
  readonly nodes?: string;
  readonly check?: string;
  readonly type?: string;
  readonly all?: boolean;
  readonly for: number;
  readonly comment: string;
}

export function registerNotify(program: Command): void {
  const silence = program.command("silence").description("hold back notifications for a time; repairs go on");
  silence
    .command("add")
    .description("silence what fits all of --nodes, --check and --type")
    .option("--nodes <hostlist>", "only these nodes")
    .option("--check <id>", "only this check")
    .option("--type <type>", "only this event type and those below it, such as log")
    .option("--all", "everything")
    .requiredOption("--for <duration>", "how long, such as 2h", durationArgument)
    .requiredOption("--comment <text>", "why")
    .option(...JSON_FLAG)
    .action(add);
  silence
    .command("list")
    .description("the silences in force")
    .option(...JSON_FLAG)
    .action(list);
  silence
    .command("remove <id>")
    .description("end a silence; faults that still stand are then told")
    .option(...JSON_FLAG)
    .action(remove);
  program
    .command("notify")
    .description("e-mail and webhooks")
    .command("test [receiver]")
    .description("send a test message to one receiver, or to all")
    .option(...JSON_FLAG)
    .action(test);
}

async function add(flags: AddFlags): Promise<void> {
  const { nodes, check, type, all = false, comment } = flags;
  if (((nodes ?? check ?? type) !== undefined) === all) {
    throw new InputError("say what to silence: any of --nodes, --check and --type, or else --all");
  }
  const { addSilence } = await import("../client/notify.ts");
  const client = await connectToHead();
  const added = await addSilence(client.connection, { nodes, check, type, all, comment, durationMs: flags.for });
  report(flags, added, () => silenceTable([added]));
  if (added.nodes === null) return;
  const { compressHostlist, expandHostlist } = await import("../base/hostlist.ts");
  const known = new Set((await client.nodes()).map(({ name }) => name));
  const strangers = expandHostlist(added.nodes).filter((node) => !known.has(node));
  if (strangers.length > 0) note(`The head knows no node ${compressHostlist(strangers)}.`);
}

async function list(flags: JsonOption): Promise<void> {
  const { listSilences } = await import("../client/notify.ts");
  const silences = await listSilences((await connectToHead()).connection);
  report(flags, silences, () => (silences.length === 0 ? ["No silences."] : silenceTable(silences)));
}

async function remove(id: string, flags: JsonOption): Promise<void> {
  const { removeSilence } = await import("../client/notify.ts");
  const removed = await removeSilence((await connectToHead()).connection, id);
  report(flags, removed, () => [`Silence ${removed.id} has ended.`]);
}

async function test(receiver: string | undefined, flags: JsonOption): Promise<void> {
  const { testReceivers } = await import("../client/notify.ts");
  const results = await testReceivers((await connectToHead()).connection, receiver);
  report(flags, results, () => table(results.map((each) => [each.receiver, each.ok ? "ok" : "failed", each.message])));
  if (results.some(({ ok }) => !ok)) process.exitCode = 1;
}

function silenceTable(silences: readonly SilenceRecord[]): string[] {
  const rows = silences.map(({ id, nodes, check, type, until, actor, comment }) => {
    return [id, nodes ?? "*", check ?? "*", type ?? "*", localTime(until), actor, comment];
  });
  return table([["ID", "NODES", "CHECK", "TYPE", "UNTIL", "BY", "COMMENT"], ...rows]);
}
