// The work of `drover plugin add`, `remove`, `rollback`, `restart`, `list` and `types`.

import { setTimeout as pause } from "node:timers/promises";
import { InputError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { Connection } from "../client/connection.ts";
import * as client from "../client/plugins.ts";
import type { PluginAnswer, PluginDetail, PluginTarget } from "../contracts/plugin-api.ts";
import { bundleOf, filesInFolder } from "../fleet/plugins/bundle.ts";
import { readPluginFolder } from "../plugins/external/folder.ts";
import { connectToHead } from "./options.ts";
import { type JsonOption, note, report } from "./output.ts";
import { detailLines, listLines, typeLines } from "./plugin-text.ts";

interface TargetFlags extends JsonOption {
  readonly nodes?: string;
  readonly group?: string;
  readonly head?: boolean;
  readonly all?: boolean;
}

interface WaitFlags extends JsonOption {
  readonly wait?: boolean;
}

interface AddFlags extends TargetFlags, WaitFlags {
  readonly canary?: string;
  readonly soak?: number;
  readonly registerOnly?: boolean;
}

const POLL_MS = 250;
const SLOWEST_POLL_MS = 2000;
/** For a head that restarts, and for nodes that are heard but get no further. */
const PATIENCE_MS = 90_000;
const ON_THE_WAY = ["pending", "missing", "starting"];
const AT_FAULT = ["failing", "disabled", ...ON_THE_WAY];

// Found anew for each call, since a head that restarts issues a new local token.
const head = async (): Promise<Connection> => (await connectToHead()).connection;

export async function add(dir: string, flags: AddFlags): Promise<void> {
  const connection = await head();
  const folder = await readPluginFolder(dir);
  const bundle = bundleOf(filesInFolder(dir));
  const { canary, soak, registerOnly } = flags;
  const answer = await client.addPlugin(connection, {
    ...folder,
    bundle: bundle.toString("base64"),
    target: targetOf(flags),
    canary: canary !== undefined && /^\d+$/.test(canary) ? Number(canary) : canary,
    soakSeconds: soak === undefined ? undefined : soak / 1000,
    registerOnly,
  });
  await conclude(answer, { ...flags, wait: flags.wait && !registerOnly });
}

export async function remove(name: string, flags: TargetFlags): Promise<void> {
  await conclude(await client.removePlugin(await head(), name, targetOf(flags)), flags);
}

export async function rollBack(name: string, flags: WaitFlags & { to?: string }): Promise<void> {
  const to = flags.to === undefined ? undefined : Number(/^v?([1-9]\d{0,8})$/i.exec(flags.to.trim())?.[1]);
  if (Number.isNaN(to)) throw new InputError(`--to takes the number of a version; see \`drover plugin list ${name}\``);
  await conclude(await client.rollBackPlugin(await head(), name, to), flags);
}

export async function restart(name: string, flags: WaitFlags): Promise<void> {
  await conclude(await client.restartPlugin(await head(), name), flags);
}

export async function list(name: string | undefined, flags: JsonOption): Promise<void> {
  if (name !== undefined) {
    const detail = await client.showPlugin(await head(), name);
    return report(flags, detail, () => detailLines(detail));
  }
  const plugins = await client.listPlugins(await head());
  report(flags, plugins, () => listLines(plugins));
}

export async function types(flags: JsonOption): Promise<void> {
  const found = await client.messageTypes(await head());
  report(flags, found, () => typeLines(found));
}

function targetOf({ nodes, group, head, all }: TargetFlags): PluginTarget | undefined {
  if (nodes !== undefined) return { kind: "nodes", nodes };
  if (group !== undefined) return { kind: "group", group };
  if (head) return { kind: "head" };
  return all ? { kind: "all" } : undefined;
}

async function conclude(answer: PluginAnswer, flags: WaitFlags): Promise<void> {
  if (!flags.wait) return report(flags, answer, () => [oneLine(answer.message, 2000)]);
  note(oneLine(answer.message, 2000));
  const detail = await follow(answer);
  const { running, rollout } = detail;
  const ended = rollout?.id === answer.rollout ? rollout : undefined;
  report(flags, { ...answer, phase: ended?.phase ?? null, outcome: ended?.message ?? null, running }, () =>
    listLines([{ ...detail, rollout: null }]),
  );
  const unwell = running.filter(
    ({ state, version }) => AT_FAULT.includes(state) && version === (answer.version ?? version),
  );
  if (ended && ended.phase !== "done") fail(`the roll-out is ${ended.phase}: ${ended.message}`);
  else if (!ended && answer.rollout !== null) fail("another roll-out has taken its place");
  else if (unwell.length > 0) fail(`${answer.name} does not run on ${unwell.map(({ nodes }) => nodes).join(",")}`);
}

function fail(cause: string): void {
  note(`drover: ${oneLine(cause, 2000)}`);
  process.exitCode = 1;
}

/** Until the roll-out has ended, and the nodes that are heard have done what follows from that. */
async function follow({ name, rollout: id }: PluginAnswer): Promise<PluginDetail> {
  const startedAt = performance.now();
  let progress = "";
  let changedAt = startedAt;
  for (;;) {
    const detail = await ask(name);
    const { rollout, running } = detail;
    const isOpen = rollout?.id === id && rollout.endedAt === null;
    const onTheWay = running.filter(({ state }) => ON_THE_WAY.includes(state)).reduce((sum, row) => sum + row.count, 0);
    const now = isOpen ? rollout.message : `waiting for ${onTheWay} more to start it`;
    if (now !== progress) changedAt = performance.now();
    if (!isOpen && (onTheWay === 0 || performance.now() - changedAt > PATIENCE_MS)) return detail;
    if (now !== progress && process.stderr.isTTY) note(`  ${oneLine(now, 200)}`);
    progress = now;
    await pause(Math.min(POLL_MS + (performance.now() - startedAt) / 50, SLOWEST_POLL_MS));
  }
}

/** The roll-out outlasts a restart of the head, and so does the wait for it. */
async function ask(name: string): Promise<PluginDetail> {
  const giveUpAt = performance.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await client.showPlugin(await head(), name);
    } catch (error) {
      if (performance.now() > giveUpAt) throw error;
      await pause(SLOWEST_POLL_MS);
    }
  }
}
