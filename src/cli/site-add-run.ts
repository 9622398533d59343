// `drover site add` and `site remove`.

import { droverHome } from "../base/home.ts";
import { oneLine } from "../base/text.ts";
import { addSite, removeSite, type TypedKeys } from "../roles/site-add.ts";
import { type JsonOption, note, report } from "./output.ts";
import { Progress } from "./progress.ts";
import { addedLines, adviceLines, factLines } from "./site-add-text.ts";

interface AddFlags extends JsonOption, Omit<TypedKeys, "ssh" | "sbatch_options"> {
  readonly sbatchOption?: readonly string[];
  readonly siteNode?: string;
  readonly nodeMirror?: string;
  readonly wait?: number;
  readonly test: boolean;
  readonly update?: boolean;
  readonly dryRun?: boolean;
}

const WAIT_MS = 120_000;
const INTERRUPTED = 130;

export async function add(
  name: string,
  ssh: string | undefined,
  flags: AddFlags,
  configFile: string | undefined,
): Promise<void> {
  const { batch, workdir, account, qos, partition, setup, update = false, dryRun = false } = flags;
  const habits = { account, qos, partition, setup, sbatch_options: flags.sbatchOption };
  const progress = new Progress();
  const tell = (...lines: readonly string[]): void => {
    progress.clear();
    if (lines.length > 0) note(...lines.map((line) => oneLine(line, 2000)));
  };
  // The first Ctrl-C takes the test job back; a second ends the command at once.
  const interruption = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => interruption.abort());
  try {
    const { facts, ready, config, remarks } = await addSite(
      { home: droverHome(), configFile },
      {
        name,
        typed: { ssh, batch, workdir, node: flags.siteNode, ...habits },
        given: flags.node,
        mirror: flags.nodeMirror,
        testWaitMs: flags.test ? (flags.wait ?? WAIT_MS) : undefined,
        update,
        dryRun,
        signal: interruption.signal,
        tell,
        onFacts: (found) =>
          tell(...(dryRun ? [] : factLines(found)), ...found.warnings.map((text) => `warning: ${text}`)),
        onBytes: (what, bytes, totalBytes) => progress.showBytes(what, bytes, totalBytes),
        onWaiting: (line) => progress.show(line),
      },
    );
    progress.clear();
    const document = { name, config, found: facts, entry: null, node: null, mpi: null, test: null, ...ready };
    report(flags, document, () => (ready ? addedLines(ready, config) : factLines(facts)));
    tell(...(ready ? adviceLines(ready, facts) : []), ...remarks);
  } catch (error) {
    progress.clear();
    if (!interruption.signal.aborted) throw error;
    note("Interrupted; the configuration is as it was.");
    process.exitCode = INTERRUPTED;
  }
}

export async function remove(
  name: string,
  flags: JsonOption & { readonly force?: boolean; readonly clean?: boolean },
  configFile: string | undefined,
): Promise<void> {
  const { entry, config, remarks } = await removeSite({ home: droverHome(), configFile }, name, flags);
  report(flags, { name: entry.name, config, entry }, () => [`${entry.name} is no longer in ${config}`]);
  if (remarks.length > 0) note(...remarks);
}
