// `drover site add` and `site remove`. The configuration is changed last, once all else has worked.

import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { DroverError, InputError, NotFoundError } from "../base/errors.ts";
import { faultsOf } from "../base/schema-faults.ts";
import { didYouMean, oneLine, plural } from "../base/text.ts";
import { listJobs } from "../client/broker.ts";
import { localConnectionPath } from "../client/connection.ts";
import { isOver, JOB_STATES } from "../contracts/broker.ts";
import { type BatchKind, SITE_KEYS, type SiteEntry } from "../contracts/site-list.ts";
import { DEFAULT_WORKDIR } from "../jobs/sites/porter/workdir.ts";
import { requireNodeFile } from "../jobs/sites/setup/node-choice.ts";
import { OFFICIAL_MIRROR, safeAddress } from "../jobs/sites/setup/node-download.ts";
import { isUploadedNode, NodeShelf } from "../jobs/sites/setup/node-shelf.ts";
import { probeAccount, probeSite, type SiteFacts } from "../jobs/sites/setup/probe.ts";
import { type ReadySite, type SetUpWish, setUpSite } from "../jobs/sites/setup/set-up-site.ts";
import { clearSite } from "../jobs/sites/setup/site-files.ts";
import type { EntryKeys } from "../jobs/sites/setup/site-list-text.ts";
import { type SiteShell, siteShell } from "../jobs/sites/setup/site-shell.ts";
import { sshLink } from "../jobs/sites/ssh/link.ts";
import { findBroker } from "./broker-finder.ts";
import { SiteEntries } from "./site-entries.ts";

export interface Place {
  /** DROVER_HOME, and the value of --config. */
  readonly home: string;
  readonly configFile: string | undefined;
}

/** Keys of the entry, as the user has typed them. */
export interface TypedKeys {
  readonly ssh?: string;
  readonly batch?: string;
  readonly workdir?: string;
  readonly node?: string;
  readonly account?: string;
  readonly qos?: string;
  readonly partition?: string;
  readonly setup?: readonly string[];
  readonly sbatch_options?: readonly string[];
}

export interface AddWish extends Pick<SetUpWish, "given" | "testWaitMs" | "tell" | "onBytes" | "onWaiting"> {
  readonly name: string;
  readonly typed: TypedKeys;
  readonly mirror?: string;
  readonly update: boolean;
  readonly dryRun: boolean;
  readonly signal: AbortSignal;
  onFacts(facts: SiteFacts): void;
}

export interface AddedSite {
  readonly facts: SiteFacts;
  /** Null for a dry run. */
  readonly ready: ReadySite | null;
  readonly config: string;
  /** What follows from the change. */
  readonly remarks: readonly string[];
}

const FLAGS: Readonly<Record<string, string>> = {
  name: "the name",
  ssh: "the address",
  node: "--site-node",
  sbatch_options: "--sbatch-option",
};
const MOST_OPEN_JOBS = 100_000;

export async function addSite(place: Place, wish: AddWish): Promise<AddedSite> {
  const { home } = place;
  const { name, given } = wish;
  const entries = new SiteEntries(home, place.configFile);
  const earlier = earlierEntry(entries, wish);
  const typed = checkedKeys(name, { ssh: earlier?.ssh, ...withoutUndefined(wish.typed) });
  const entry = { ...earlier, ...(given === undefined ? {} : { node: undefined }), ...typed };
  const mirror = wish.mirror ?? (process.env.NODEJS_ORG_MIRROR || OFFICIAL_MIRROR);
  if (wish.mirror !== undefined) safeAddress(mirror);
  if (given !== undefined) requireNodeFile(given);
  if (!wish.dryRun) entries.requireWritable();
  const moves = earlier && (["ssh", "workdir", "batch"] as const).some((key) => entry[key] !== earlier[key]);
  if (moves && !wish.dryRun) await requireNoOpenJobs(place, name, "wait for them, or cancel them");

  const shell = await logIn(entry, home, wish.signal);
  const facts = await probeSite(shell);
  wish.onFacts(facts);
  if (wish.dryRun) return { facts, ready: null, config: entries.path, remarks: [] };

  // An entry without a workdir has the default one, where its jobs are.
  const settled = { ...(earlier && { workdir: DEFAULT_WORKDIR }), ...entry, ...inHomeThere(typed, facts.home) };
  const ready = await setUpSite({ ...wish, home, mirror, shell, facts, entry: settled, shelf: new NodeShelf(home) });
  wish.signal.throwIfAborted();
  const remarks = remarksOn(entries, home);
  entries.put(name, changedKeys(ready.entry, earlier));
  return { facts, ready, config: entries.path, remarks };
}

export async function removeSite(
  place: Place,
  name: string,
  { force = false, clean = false },
): Promise<{ entry: SiteEntry; config: string; remarks: string[] }> {
  const entries = new SiteEntries(place.home, place.configFile);
  const entry = entries.find(name);
  if (entry === undefined) throw noSuchSite(entries, name);
  entries.requireWritable();
  if (!force) await requireNoOpenJobs(place, entry.name, "wait for them, cancel them, or use --force");
  const others = entries.all().filter((other) => other.name !== entry.name);
  if (clean) {
    if (entry.exec !== undefined) throw new InputError("--clean is for a site that is reached by ssh alone");
    if (others.some(({ ssh, workdir }) => ssh === entry.ssh && workdir === entry.workdir)) {
      throw new InputError("--clean: another entry has the same address and workdir, and needs those files");
    }
    const shell = await logIn(entry, place.home);
    const isShared = others.some(({ ssh, node }) => ssh === entry.ssh && node === entry.node);
    await clearSite(shell, isShared ? { workdir: entry.workdir } : entry, await probeAccount(shell));
  }
  entries.remove(name);
  const { node } = entry;
  const remarks = headRemarks(place.home);
  if (isUploadedNode(node) && !clean) remarks.push(`${node} stays at the site.`);
  if (isUploadedNode(node) && clean) new NodeShelf(place.home).discardUnless(others, node);
  return { entry, config: entries.path, remarks };
}

function earlierEntry(entries: SiteEntries, { name, update, dryRun, typed }: AddWish): SiteEntry | undefined {
  const earlier = entries.find(name);
  if (earlier === undefined) {
    if (typed.ssh !== undefined) return undefined;
    throw update
      ? noSuchSite(entries, name)
      : new InputError("give its address too, such as ssh://me@login.example.org");
  }
  if (!update && !dryRun) {
    throw new InputError(`${entries.path} has a site ${earlier.name} already; --update sets it up again`);
  }
  if (earlier.exec !== undefined || earlier.batch === undefined) {
    throw new InputError(`${earlier.name} is not reached by ssh alone; \`drover site remove\` it first`);
  }
  return earlier;
}

function noSuchSite(entries: SiteEntries, name: string): NotFoundError {
  const names = entries.all().map((entry) => entry.name);
  return new NotFoundError(`${entries.path} has no site ${oneLine(name, 80)}${didYouMean(name, names)}`);
}

/** By the rules of drover.yaml. */
function checkedKeys(name: string, typed: TypedKeys): SiteEntry {
  const schema = z.object(SITE_KEYS);
  const data = { sites: [{ name, batch: "slurm", ...withoutUndefined(typed) }] };
  const [entry] = schema.safeParse(data).data?.sites ?? [];
  if (entry === undefined) {
    const [fault] = faultsOf(schema, data);
    const key = String(fault?.path[2]);
    throw new InputError(`${FLAGS[key] ?? `--${key}`}: ${fault?.cause.replace(/^[\w.[\]]+: /, "")}`);
  }
  const batch: BatchKind | undefined = typed.batch === undefined ? undefined : entry.batch;
  return { ...withoutUndefined({ ...entry, batch }), name };
}

/** The user's shell has put this machine's home in place of a `~` that was meant for the site. */
function inHomeThere(typed: SiteEntry, homeThere: string): Partial<SiteEntry> {
  const here = `${homedir()}/`;
  const moved = (path: string | undefined, home: string): string | undefined =>
    path?.startsWith(here) && !path.startsWith(`${homeThere}/`) ? `${home}/${path.slice(here.length)}` : undefined;
  return withoutUndefined({ workdir: moved(typed.workdir, "~"), node: moved(typed.node, homeThere) });
}

function withoutUndefined<T extends object>(keys: T): Partial<T> {
  return Object.fromEntries(Object.entries(keys).filter(([, value]) => value !== undefined)) as Partial<T>;
}

function changedKeys(entry: SiteEntry, earlier: SiteEntry | undefined): EntryKeys {
  const found = ["batch", "ssh", "workdir", "node", "environment"] as const;
  const habits = ["account", "qos", "partition", "setup", "sbatch_options"] as const;
  const changed = [...found, ...habits].filter((key) => JSON.stringify(entry[key]) !== JSON.stringify(earlier?.[key]));
  return Object.fromEntries(changed.map((key) => [key, entry[key]]));
}

async function logIn({ name, ssh }: SiteEntry, home: string, signal?: AbortSignal): Promise<SiteShell> {
  if (ssh === undefined) throw new InputError(`${name} is not reached by ssh`);
  const link = sshLink({ name, ssh }, home);
  await link.connect();
  return siteShell((command) => link.words(command), signal);
}

/** Its broker could no longer follow them. */
async function requireNoOpenJobs({ home, configFile }: Place, name: string, advice: string): Promise<void> {
  const hasHadJobs = ["drover.db", "broker.lock"].some((file) => existsSync(join(home, file)));
  if (!hasHadJobs) return;
  const broker = await findBroker({ home, configFile, placesJobs: false });
  const states = JOB_STATES.filter((state) => !isOver(state));
  const open = await listJobs(broker, { states, everyone: true, limit: MOST_OPEN_JOBS });
  const there = open.filter(({ site }) => site?.toLowerCase() === name.toLowerCase());
  if (there.length > 0) {
    throw new DroverError(`${name} has ${plural(there.length, "open job")}, such as ${there[0]?.id}; ${advice}`);
  }
}

function remarksOn(entries: SiteEntries, home: string): string[] {
  const remarks = headRemarks(home);
  if (entries.hides !== undefined) remarks.push(`Your commands now read ${entries.path}, and not ${entries.hides}.`);
  if (entries.all().length === 0) remarks.push("Jobs now go only to the sites listed there, not to this machine.");
  return remarks;
}

function headRemarks(home: string): string[] {
  return existsSync(localConnectionPath(home)) ? ["A head that runs here takes the change at SIGHUP."] : [];
}
