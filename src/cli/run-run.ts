// `drover run`.

import { oneLine } from "../base/text.ts";
import { type InteractiveFlags, submitInteractive } from "./job-attach-run.ts";
import { brokerFor } from "./job-broker.ts";
import { note } from "./output.ts";
import { withFiles } from "./run-files.ts";
import { type SpecFlags, specOf } from "./run-spec.ts";

interface Flags extends SpecFlags, InteractiveFlags {
  readonly input?: readonly string[] | false;
}

export async function run(words: readonly string[], flags: Flags, configFile: string | undefined): Promise<void> {
  const { command, inputs, named } = withFiles(words, flags.input, process.cwd());
  const spec = await specOf(command, flags);
  if (named.length > 0 && !flags.quiet) {
    note(`drover: sending what the command names: ${oneLine(named.join(", "), 300)}`);
  }
  const dir = spec.payload.outputs.length > 0 ? flags.dir : undefined;
  await submitInteractive(brokerFor(configFile, { placesJobs: true }), { spec, inputs }, { ...flags, dir });
}
