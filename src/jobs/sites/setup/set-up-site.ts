// Makes a site that has been probed ready for jobs: finds a workdir that its nodes share, sends Node.js and the runner
// there, and runs the test job. It changes nothing of the configuration.

import { posix } from "node:path";
import { DroverError, InputError, messageOf } from "../../../base/errors.ts";
import { didYouMean } from "../../../base/text.ts";
import { formatSize } from "../../../base/units.ts";
import type { SiteEntry } from "../../../contracts/site-list.ts";
import { directPorter } from "../direct-porter.ts";
import { SiteRefused } from "../job-site.ts";
import { type Description, description } from "../porter/protocol.ts";
import { DEFAULT_WORKDIR } from "../porter/workdir.ts";
import { ask, siteServedBy } from "../porter-site.ts";
import { NodeSender, type NodeWish, type SiteNode } from "./node-choice.ts";
import { isUploadedNode } from "./node-shelf.ts";
import { FolderUnfit, tryNode } from "./node-upload.ts";
import type { SiteFacts } from "./probe.ts";
import { clearSite, workdirAt } from "./site-files.ts";
import { queuesForTest, runTestJob, type TestOutcome, WorkdirUnseen } from "./test-job.ts";

export interface SetUpWish extends Omit<NodeWish, "site" | "earlier"> {
  /** DROVER_HOME. */
  readonly home: string;
  readonly facts: SiteFacts;
  /** What is settled: by the user, or by an earlier entry. */
  readonly entry: SiteEntry;
  /** How long the test job may wait in the queue; undefined for no test job. */
  readonly testWaitMs: number | undefined;
  onWaiting?(line: string): void;
}

export interface ReadySite {
  readonly entry: SiteEntry;
  readonly node: SiteNode;
  /** The MPIs that a job gets there, as the broker will match them. */
  readonly mpi: Description["mpi"];
  readonly test: TestOutcome | null;
}

/** Node.js, the runner and a little for jobs. */
const LEAST_FREE_BYTES = 256 << 20;
const PLAIN_PATH = /^\/[\w@+=:,./-]*$/;

export async function setUpSite(wish: SetUpWish): Promise<ReadySite> {
  const settled = withBatchSystem(wish.entry, wish.facts);
  const sender = new NodeSender({ ...wish, site: wish.facts, earlier: settled.node });
  const workdirs = settled.workdir === undefined ? workdirsOf(wish.facts) : [settled.workdir];
  const failures: string[] = [];
  for (const workdir of workdirs) {
    let node: SiteNode | undefined;
    try {
      node = await provideNode({ ...settled, workdir }, sender, wish);
      const entry = { ...settled, workdir, node: node.path };
      return { entry, node, ...(await prove(entry, wish)) };
    } catch (error) {
      if (!(error instanceof WorkdirUnseen || error instanceof FolderUnfit)) throw error;
      if (node?.uploaded) await clearSite(wish.shell, { workdir, node: node.path }, wish.facts);
      failures.push(error.message);
      if (failures.length < workdirs.length) wish.tell(`${workdir} will not do: ${error.message}`);
    }
  }
  const advice = "give a folder that you may write to, and that the compute nodes see at the same path, with --workdir";
  throw new DroverError(`${failures.at(-1) ?? "no folder there has room"}; ${advice}`);
}

function withBatchSystem(entry: SiteEntry, { batch }: SiteFacts): SiteEntry {
  if (entry.batch === "local") return entry;
  if (batch === null) {
    const advice = "name its login node, or use --batch local to run jobs on that machine itself";
    throw new DroverError(`${entry.ssh} has neither Slurm nor PBS, also not in a login shell; ${advice}`);
  }
  if (entry.batch !== undefined && entry.batch !== batch.kind) {
    throw new InputError(`${entry.ssh} has ${batch.kind}, not ${entry.batch}`);
  }
  const earlier = entry.environment ?? [];
  // What the user has set stays. A folder for the PATH only goes before the others.
  const keyOf = (variable: string): string => (variable.startsWith("PATH=") ? variable : variable.replace(/=.*/, ""));
  const isNew = (variable: string): boolean => !earlier.map(keyOf).includes(keyOf(variable));
  const environment = [...earlier, ...batch.environment.filter(isNew)];
  // Among several, it is for the user to say who pays.
  const onlyAccount = batch.defaultAccount === null && batch.accounts.length === 1 ? batch.accounts[0] : undefined;
  return {
    ...entry,
    batch: batch.kind,
    environment: environment.length > 0 ? environment : undefined,
    account: entry.account ?? onlyAccount,
  };
}

function workdirsOf({ folders, home }: SiteFacts): string[] {
  return folders
    .filter(({ path, freeBytes }) => (freeBytes ?? LEAST_FREE_BYTES) >= LEAST_FREE_BYTES && !/[$\\]/.test(path))
    .map(({ path }) => (path === home ? DEFAULT_WORKDIR : posix.join(path, "drover")));
}

async function provideNode(entry: SiteEntry, sender: NodeSender, wish: SetUpWish): Promise<SiteNode> {
  const { shell, facts, tell } = wish;
  if (entry.node !== undefined && !isUploadedNode(entry.node)) {
    const version = await tryNode(shell, entry.node).catch((cause: unknown) => {
      throw new DroverError(`${entry.node}: ${messageOf(cause)}`, { cause });
    });
    return { path: entry.node, version, source: "site", sha256: null, uploaded: false };
  }
  const node = await sender.sendTo(await nodeFolder(workdirAt(entry.workdir, facts), wish));
  const free = facts.folders.find(({ path }) => node.path.startsWith(`${path}/`))?.freeBytes;
  const room = free ? ` (${formatSize(free)} free)` : "";
  tell(`Node.js ${node.version} ${node.uploaded ? "is now" : "was already"} in ${posix.dirname(node.path)}${room}`);
  return node;
}

/** It is run unchecked at each call, so it must not lie where another account could put its own after a purge. */
async function nodeFolder(workdir: string, { shell, facts }: SetUpWish): Promise<string> {
  const script = 'say open "$(find "$workdir/." -prune \\( -perm -020 -o -perm -002 \\) 2>/dev/null)"';
  const isShared = (await shell(script, { variables: { workdir } })).one("open") !== undefined;
  const inWorkdir = posix.join(workdir, `.drover-${facts.uid}`);
  const inHome = posix.join(facts.home, ".drover");
  const folder = (isShared ? [inHome] : [inWorkdir, inHome]).find((path) => PLAIN_PATH.test(path));
  if (folder === undefined) throw new FolderUnfit(`Node.js cannot be kept in ${inHome}, which has spaces or quotes`);
  return folder;
}

async function prove(entry: SiteEntry, wish: SetUpWish): Promise<Pick<ReadySite, "mpi" | "test">> {
  const { facts, signal, testWaitMs, onWaiting } = wish;
  const porter = directPorter(entry, wish.home);
  const { batch, mpi } = await ask(porter, { errand: { verb: "describe" }, signal }, description);
  const names = batch.partitions.map(({ name }) => name);
  const unknown = entry.partition?.find((name) => !names.includes(name));
  if (unknown !== undefined) {
    const hint = didYouMean(unknown, names) || `; it has ${names.join(", ")}`;
    throw new InputError(`${entry.name} has no partition ${unknown}${hint}`);
  }
  if (testWaitMs === undefined) return { mpi, test: null };

  const account = entry.account ?? facts.batch?.defaultAccount ?? undefined;
  const queues = entry.partition ?? queuesForTest(batch, account);
  wish.tell(`Running a test job in ${entry.workdir}`);
  try {
    const site = siteServedBy(entry.name, porter);
    return { mpi, test: await runTestJob({ site, queues, waitMs: testWaitMs, signal, onWaiting }) };
  } catch (error) {
    if (!(error instanceof SiteRefused)) throw error;
    throw new DroverError(`${error.message}; ${adviceAfter(error.message, facts)}`, { cause: error });
  }
}

function adviceAfter(refusal: string, { batch }: SiteFacts): string {
  const choice = (flag: string, names: readonly string[] = []): string =>
    names.length > 0 ? `give ${flag} with one of ${names.join(", ")}` : `give ${flag}`;
  if (/account|project/i.test(refusal)) return choice("--account", batch?.accounts);
  if (/invalid qos/i.test(refusal)) return choice("--qos", batch?.qos);
  return "give what the site wants with --partition, --account, --qos or --sbatch-option, or add it with --no-test";
}
