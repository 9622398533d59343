// What each of a script's options becomes: an attribute, an option that is passed on, a warning, or an error.

import { posix } from "node:path";
import { parseExpression } from "../../classad/parser.ts";
import { optionWord, whyReserved } from "../../contracts/sbatch-options.ts";
import { literalValue } from "../jdl/payload.ts";
import { type Findings, fail, quote } from "../jdl/source.ts";
import type { Directive } from "./directives.ts";
import type { Draft } from "./draft.ts";
import { gpusOf, mebibytesOf, secondsOf } from "./values.ts";

type Reader = (option: Directive, draft: Draft, findings: Findings) => void;

const as =
  (attribute: string): Reader =>
  (option, draft) =>
    draft.set(attribute, option.value, option);

const ignored =
  (cause: string): Reader =>
  (option, _, findings) =>
    findings.warnings.add(option, `--${option.name} is ignored: ${cause}`);

const passOn: Reader = (option, draft) => draft.add("SbatchOptions", [optionWord(option)], option);

/** Those that ask for what Drover does anyway, or only change what sbatch prints. */
const NEEDLESS = ["parsable", "quiet", "verbose", "ignore-pbs", "open-mode", "get-user-env", "kill-on-invalid-dep"];

const READERS: Readonly<Record<string, Reader>> = {
  account: as("Account"),
  qos: as("QOS"),
  "job-name": as("JobName"),
  chdir: as("BatchChdir"),
  partition: (option, draft) => draft.add("QueueName", (option.value ?? "").split(","), option),
  input: (option, draft) => draft.set("StdInput", option.value === "/dev/null" ? undefined : option.value, option),
  output: stream("StdOutput"),
  error: stream("StdError"),
  time(option, draft) {
    const seconds = secondsOf(option);
    draft.set("WallTime", seconds && `${seconds}s`, option);
  },
  mem(option, draft, findings) {
    const mebibytes = mebibytesOf(option);
    // 0 is all that a node has.
    if (mebibytes === 0) passOn(option, draft, findings);
    else draft.set("Memory", `${mebibytes}M`, option);
  },
  exclusive(option, draft, findings) {
    if (option.value === undefined) draft.set("WholeNodes", true, option);
    else passOn(option, draft, findings);
  },
  gres(option, draft, findings) {
    const entries = (option.value ?? "").split(",").map((entry) => entry.replace(/^gres[:/]/, ""));
    const [gpus, second] = entries.filter((entry) => /^gpu(:|$)/.test(entry));
    if (second !== undefined) fail(option, "--gres: Drover asks for one type of GPU in a job");
    if (gpus !== undefined) setGpus(option, gpus.slice("gpu:".length), draft);
    const others = entries.filter((entry) => entry !== gpus);
    if (others.length > 0) passOn({ ...option, value: others.join() }, draft, findings);
  },
  "gpus-per-node": (option, draft) => setGpus(option, option.value ?? "", draft),
  gpus: someGpus,
  "gpus-per-task": someGpus,
  "gpus-per-socket": someGpus,
  export: readExport,
  "no-requeue": (option, draft) => draft.set("RetryCount", 0, option),
  requeue: ignored("Drover retries the job itself"),
  "no-kill": ignored("Drover retries a job that has lost a node"),
  wait: ignored("give --wait to `drover job submit`"),
};

export function readOption(option: Directive, draft: Draft, findings: Findings): void {
  if (NEEDLESS.includes(option.name)) return;
  const reader = Object.hasOwn(READERS, option.name) ? READERS[option.name] : undefined;
  const cause = reader ? undefined : whyReserved(option);
  if (cause !== undefined) fail(option, cause);
  (reader ?? passOn)(option, draft, findings);
}

/** A path elsewhere need not exist at the site that is chosen, and would not come back. */
function stream(attribute: string): Reader {
  return (option, draft, findings) => {
    const written = posix.normalize(option.value ?? "");
    const isOutside = /^(\/|~|\.\.\/)/.test(written) && written !== "/dev/null";
    const name = isOutside ? posix.basename(written) : written;
    if (isOutside)
      findings.warnings.add(option, `--${option.name}: it is written to ${quote(name)} in the job's folder`);
    draft.set(attribute, /^none$/i.test(name) ? "/dev/null" : name, option);
  };
}

function setGpus(option: Directive, text: string, draft: Draft): void {
  const { model, count } = gpusOf(option, text);
  draft.set("GPUNumber", count, option);
  draft.set("GPUModel", model, option);
}

/** Slurm decides how many each node gives. */
function someGpus(option: Directive, draft: Draft, findings: Findings): void {
  passOn(option, draft, findings);
  if (!/(^|:)0$/.test(option.value ?? "")) draft.require(parseExpression("other.DroverGPUs > 0"), option);
}

function readExport(option: Directive, draft: Draft, findings: Findings): void {
  const entries = (option.value ?? "").split(",").filter((entry) => !/^(all|none|nil|)$/i.test(entry));
  const settings = entries.filter((entry) => entry.includes("=")).map((entry) => literalValue(option, entry));
  draft.add("Environment", settings, option);
  const names = entries.filter((entry) => !entry.includes("="));
  if (names.length === 0) return;
  findings.warnings.add(option, `--export: variables of this machine are not sent; write ${names[0]}=VALUE`);
}
