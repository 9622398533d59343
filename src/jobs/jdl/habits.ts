// A job's habits (docs/site-habits.md): its setup, launcher, image, QOS and sbatch options, in general and at named sites.

import { posix } from "node:path";
import { InputError } from "../../base/errors.ts";
import { didYouMean } from "../../base/text.ts";
import { type AtSite, JOB_LIMITS, type Payload, type Resources } from "../../contracts/job-spec.ts";
import { addedOptions, BadOption, isKnownOption, optionWord } from "../../contracts/sbatch-options.ts";
import { type Description, settingsOf, type Text } from "./description.ts";
import { readWord } from "./resources.ts";
import { type InputPattern, pathInFolder } from "./sandbox.ts";
import { fail, quote } from "./source.ts";
import { splitWords } from "./words.ts";

export type RunHabits = Pick<Payload, "setup" | "launcher" | "image">;

const AT_A_SITE = ["Account", "QOS", "SbatchOptions", "Setup", "Launcher", "Image", "ImageOptions"];
const IMAGE_ADDRESS = /^(docker|oras|library|shub):\/\/\S+$/;

/** Without the keys that are not given, since there may be thousands of jobs. */
function given<Fields extends object>(fields: Fields): Partial<Fields> {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Partial<Fields>;
}

export function readBatchHabits(job: Description): Pick<Resources, "qos" | "sbatchOptions" | "namesQueue"> {
  const namesQueue = job.get("QueueName") || job.get("SubmitTo") || namesQueueInRequirements(job) ? true : undefined;
  return given({ qos: readWord(job, "QOS") ?? undefined, sbatchOptions: readSbatchOptions(job), namesQueue });
}

function namesQueueInRequirements(job: Description): boolean {
  return job.get("Requirements") !== undefined && /\bGlueCE(Name|UniqueID)\b/i.test(job.written());
}

export function readRunHabits(job: Description, inputs: readonly InputPattern[], general?: RunHabits): RunHabits {
  const setup = job.get("Setup") && job.texts("Setup").map(({ text }) => text);
  if (setup && setup.length > JOB_LIMITS.words) fail(job.at("Setup"), `Setup: more than ${JOB_LIMITS.words} lines`);
  const launcher = commandWords(job, "Launcher");
  return given({ setup, launcher: launcher.length > 0 ? launcher : undefined, image: readImage(job, inputs, general) });
}

/** `AtSite = [ campus = [ Account = "a" ] ]`. */
export function readAtSites(job: Description, inputs: readonly InputPattern[], general: RunHabits): AtSite[] {
  const setting = job.get("AtSite");
  if (setting === undefined) return [];
  const { source, value } = setting;
  const form = 'AtSite: expected [ SITE = [ Account = "..."; ... ]; ... ]';
  if (value.kind !== "ad") fail(job.at("AtSite"), form);
  return [...settingsOf(source, value.definitions, job.findings).values()].map((site) => {
    if (site.value.kind !== "ad" || site.name.length > 256) fail(site, form);
    const there = job.with(settingsOf(source, site.value.definitions, job.findings));
    for (const [key, attribute] of there.settings) {
      if (AT_A_SITE.some((name) => name.toLowerCase() === key)) continue;
      const hint = didYouMean(attribute.name, AT_A_SITE) || `; those are ${AT_A_SITE.join(", ")}`;
      fail(attribute, `AtSite: ${attribute.name} is not one of the attributes that may differ by site${hint}`);
    }
    const account = readWord(there, "Account") ?? undefined;
    return {
      site: site.name,
      ...given({ account }),
      ...readBatchHabits(there),
      ...readRunHabits(there, inputs, general),
    };
  });
}

function readSbatchOptions(job: Description): string[] | undefined {
  if (!job.get("SbatchOptions")) return undefined;
  const isList = job.get("SbatchOptions")?.value.kind === "list";
  // In a list, `--comment=two words` is one option, and `-C ib` two words.
  const words = job
    .texts("SbatchOptions")
    .flatMap((entry) => (isList && /^--[\w-]+=/.test(entry.text) ? entry : split(entry, "SbatchOptions")));
  try {
    const options = addedOptions(words.map(({ text }) => text));
    for (const option of options.filter((each) => !isKnownOption(each))) {
      const message = `--${option.name} is not one of sbatch's own options, and is passed on as it is`;
      job.findings.warnings.add(words[option.index] ?? job.place, message);
    }
    return options.map(optionWord);
  } catch (error) {
    if (!(error instanceof BadOption)) throw error;
    return fail(words[error.index] ?? job.place, error.message);
  }
}

/** One string is split as Arguments are, and a list has a word in each element. */
function commandWords(job: Description, attribute: string): string[] {
  const entries = job.texts(attribute);
  const words = entries.length > 1 ? entries : entries.flatMap((entry) => split(entry, attribute));
  if (words.length > JOB_LIMITS.words) fail(job.at(attribute), `${attribute}: more than ${JOB_LIMITS.words} words`);
  return words.map(({ text }) => text);
}

function split(entry: Text, attribute: string): Text[] {
  try {
    return splitWords(entry.text).words.map((text) => ({ ...entry, text }));
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return fail(entry, `${attribute}: ${error.message}`);
  }
}

function readImage(job: Description, inputs: readonly InputPattern[], general?: RunHabits): Payload["image"] {
  const name = readImageName(job, inputs) ?? general?.image?.name;
  const options = job.get("ImageOptions") ? commandWords(job, "ImageOptions") : (general?.image?.options ?? []);
  if (name !== undefined) return { name, options };
  return options.length === 0 ? undefined : fail(job.at("ImageOptions"), "ImageOptions is given without Image");
}

function readImageName(job: Description, inputs: readonly InputPattern[]): string | undefined {
  const written = job.text("Image")?.trim();
  if (written === undefined || written.startsWith("/") || IMAGE_ADDRESS.test(written)) return written;
  const place = job.at("Image");
  if (/^~|\$[\w{]/.test(written)) fail(place, `Image: no shell expands ${quote(written)}; write the whole path`);
  const path = pathInFolder(place, "Image", written);
  const isSent = (name: string): boolean => inputs.some((input) => input.name === name || /[*?[]/.test(input.name));
  if (isSent(path.split("/")[0] ?? "") || job.get("Prologue")) return `./${path}`;
  if (isSent(posix.basename(path))) return `./${posix.basename(path)}`;
  const ways = "add it, or give its absolute path at the site, or an address such as docker://debian:12";
  return fail(place, `Image: ${quote(written)} is not in InputSandbox; ${ways}`);
}
