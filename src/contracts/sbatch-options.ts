// sbatch's options: how their words are read, and which of them a site or a job may add to Drover's own.

import { editDistance, oneLine } from "../base/text.ts";

export interface SbatchOption {
  /** Its full long name. */
  readonly name: string;
  readonly value: string | undefined;
}

export interface TypedOption extends SbatchOption {
  /** Of the word with which it begins. */
  readonly index: number;
}

export class BadOption extends Error {
  constructor(
    message: string,
    readonly index: number,
  ) {
    super(message);
  }
}

// As for getopt: `=` takes a value, `?` may have one attached, and a letter after `/` is the short form.
const PASSED = `acctg-freq= batch= bb= begin=/b comment= constraint=/C contiguous core-spec=/S cores-per-socket= cpu-freq=
  cpus-per-gpu= deadline= delay-boot= distribution=/m exclude=/x exclusive? extra= extra-node-info=/B gpu-bind= gpu-freq=
  gpus=/G gpus-per-socket= gpus-per-task= gres= gres-flags= hint= licenses=/L mail-type= mail-user= mcs-label= mem=
  mem-bind= mem-per-cpu= mem-per-gpu= mincpus= network= nice? nodelist=/w ntasks-per-core= ntasks-per-gpu=
  ntasks-per-socket= oom-kill-step? overcommit/O oversubscribe/s power= prefer= priority= profile= propagate?
  reservation= segment= signal= sockets-per-node= spread-job stepmgr switches= thread-spec= threads-per-core= time-min=
  tmp= tres-bind= tres-per-task= use-min-nodes wait-all-nodes= wckey=`;

/** Rows of options, and why they cannot be added. */
const RESERVED: readonly (readonly [string, string])[] = [
  ["account=/A", "give it as Account, or as the site's account"],
  ["qos=/q", "give it as QOS, or as the site's qos"],
  ["partition=/p", "give it as QueueName, or as the site's partition"],
  ["time=/t", "give it as WallTime"],
  ["nodes=/N ntasks=/n ntasks-per-node=", "give CpuNumber, HostNumber and SMPGranularity"],
  ["cpus-per-task=/c", "give it as CpusPerRank"],
  ["gpus-per-node=", "give it as GPUNumber"],
  ["job-name=/J", "Drover finds its jobs again by their names"],
  ["output=/o error=/e input=/i open-mode= chdir=/D", "the runner keeps the job's folder and its streams"],
  ["requeue no-requeue no-kill?/k", "Drover retries a job itself, so that it never runs twice at once"],
  ["array=/a", "each job is followed by itself; write a sweep"],
  ["dependency=/d kill-on-invalid-dep=", "a batch id holds at one site and for one attempt; write a workflow"],
  ["clusters=/M cluster-constraint=", "a job whose id is lost could not be found there; add that cluster as a site"],
  ["hold/H", "nothing would release the job"],
  ["wait/W test-only parsable quiet/Q verbose/v help/h usage version/V", "Drover must read sbatch's answer"],
  ["wrap= ignore-pbs", "the batch script is Drover's"],
  ["export= export-file= get-user-env?", "give Environment or Setup"],
  ["container= container-id= container-image=", "the runner would be in the container too; give Image"],
  ["nodefile=/F bbf=", "it would read a file on the submit host"],
  ["uid= gid= reboot", "it is for administrators"],
];
const OLD_NAMES: Readonly<Record<string, string>> = {
  cluster: "clusters",
  tasks: "ntasks",
  "tasks-per-node": "ntasks-per-node",
  workdir: "chdir",
};
const MAX_WORD_LENGTH = 4096;
export const MAX_SBATCH_OPTIONS = 100;

interface Known {
  readonly name: string;
  readonly takes: string;
  readonly letter: string | undefined;
  readonly reservedBecause: string | undefined;
}

let table: ReadonlyMap<string, Known> | undefined;

function knownOptions(): ReadonlyMap<string, Known> {
  const row = (options: string, reservedBecause?: string) =>
    Array.from(options.matchAll(/([\w-]+)([=?]?)(?:\/(\w))?/g), ([, name = "", takes = "", letter]) => {
      return [name, { name, takes, letter, reservedBecause }] as const;
    });
  table ??= new Map([...row(PASSED), ...RESERVED.flatMap(([options, cause]) => row(options, cause))]);
  return table;
}

/** Reads short and long forms, and any start of a name that only one has. An unknown one is a site's own. */
export function readSbatchWords(words: readonly string[]): TypedOption[] {
  const options: TypedOption[] = [];
  for (let next = 0; next < words.length; ) {
    const index = next++;
    const word = words[index] ?? "";
    if (word.length > MAX_WORD_LENGTH || /\p{Cc}/u.test(word)) {
      throw new BadOption(`an option has a control character, or more than ${MAX_WORD_LENGTH} characters`, index);
    }
    for (const { name, takes, attached } of word.startsWith("--") ? [longForm(word, index)] : shortForms(word, index)) {
      const value = attached ?? (takes === "=" ? words[next++] : undefined);
      if (takes === "=" && value === undefined) throw new BadOption(`--${name} needs a value`, index);
      if (takes === "" && value !== undefined) throw new BadOption(`--${name} takes no value`, index);
      options.push({ name, value, index });
    }
  }
  return options;
}

type Form = Pick<Known, "name" | "takes"> & { readonly attached: string | undefined };

function longForm(word: string, index: number): Form {
  const [, typed, attached] = /^--([A-Za-z][\w-]*)(?:=(.*))?$/.exec(word) ?? [];
  if (typed === undefined) throw notAnOption(word, index);
  const known = knownOptions();
  const spelling = typed.toLowerCase().replaceAll("_", "-");
  const exact = known.get(Object.hasOwn(OLD_NAMES, spelling) ? (OLD_NAMES[spelling] ?? "") : spelling);
  const [only, other] = exact ? [exact] : [...known.values()].filter(({ name }) => name.startsWith(spelling));
  if (other) throw new BadOption(`--${typed} may mean --${only?.name} or --${other.name}`, index);
  if (only) return { ...only, attached };
  const likely = [...known.keys()].find((name) => isSlip(spelling, name));
  if (likely) throw new BadOption(`sbatch has no option --${typed}; did you mean --${likely}?`, index);
  return { name: typed, takes: "?", attached };
}

function isSlip(typed: string, name: string): boolean {
  const tolerance = name.length >= 9 ? 2 : 1;
  return Math.abs(typed.length - name.length) <= tolerance && editDistance(typed, name) <= tolerance;
}

function shortForms(word: string, index: number): Form[] {
  if (!/^-\w/.test(word)) throw notAnOption(word, index);
  const forms: Form[] = [];
  for (let at = 1; at < word.length; at++) {
    const option = [...knownOptions().values()].find(({ letter }) => letter === word[at]);
    if (!option) throw new BadOption(`sbatch has no option -${word[at]}`, index);
    if (option.takes !== "") return [...forms, { ...option, attached: word.slice(at + 1) || undefined }];
    forms.push({ ...option, attached: undefined });
  }
  return forms;
}

function notAnOption(word: string, index: number): BadOption {
  const hint = /^[\u2010-\u2015\u2212]/.test(word) ? "; it starts with a typographic dash" : "";
  return new BadOption(`expected an option such as --constraint=ib, found "${oneLine(word, 80)}"${hint}`, index);
}

export function isKnownOption({ name }: SbatchOption): boolean {
  return knownOptions().has(name);
}

/** Why it cannot be added to Drover's own; undefined if it can. */
export function whyReserved({ name, value = "" }: SbatchOption): string | undefined {
  const asksGpus = name === "gres" && /(^|,)(gres[:/])?gpu(:|,|$)/.test(value);
  const cause = asksGpus ? "give GPUs as GPUNumber" : knownOptions().get(name)?.reservedBecause;
  return cause && `--${name} cannot be passed to sbatch: ${cause}`;
}

/** One word, whatever the value holds. */
export function optionWord({ name, value }: SbatchOption): string {
  return value === undefined ? `--${name}` : `--${name}=${value}`;
}

/** The options that a site or a job adds. Throws BadOption. */
export function addedOptions(words: readonly string[]): TypedOption[] {
  const options = readSbatchWords(words);
  for (const [count, option] of options.entries()) {
    const cause = count < MAX_SBATCH_OPTIONS ? whyReserved(option) : `more than ${MAX_SBATCH_OPTIONS} options`;
    if (cause !== undefined) throw new BadOption(cause, option.index);
  }
  return options;
}
