// The porter of a directly reached site. Behind a prefix it cannot count on reading Drover's files, so the first call
// sends Node a script that puts the runner in the workdir, and later calls run that copy.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { shellQuote } from "../../base/shell-words.ts";
import { detectBatchKind } from "../../batch/open.ts";
import { habitsOf } from "../../contracts/site-habits.ts";
import type { SiteEntry } from "../../contracts/site-list.ts";
import { runnerScriptPath } from "../../runner/script.ts";
import { SiteUnreachable } from "./job-site.ts";
import type { PorterSettings } from "./porter/protocol.ts";
import { callPorter, NoPorter, type Porter } from "./porter-call.ts";
import { restoringNode } from "./setup/node-restore.ts";
import { callOverSsh } from "./ssh/call-over-ssh.ts";
import { sshLink } from "./ssh/link.ts";

const NO_PROGRAM = /not found|no such file|unknown command/i;
const RUNNER_GONE = /Cannot find module/;
const SAME_IN_A_SHELL = /^[\w/.,+@:-]+$/;

/** How commands get to the site. */
interface Route {
  /** Runs a command on this machine, or on the far side of ssh. */
  readonly run: typeof callPorter;
  readonly prefix: readonly string[];
  readonly leaving: AbortSignal | undefined;
}

export type DirectSite = SiteEntry & Pick<PorterSettings, "overtaking">;

/** What the porter is told of an entry of `sites:`. */
export function porterSettingsOf(site: Omit<DirectSite, "name">): PorterSettings {
  const { batch, workdir, node, environment, scratch, cache, cpus, relay, overtaking } = site;
  return { batch, workdir, node, environment, scratch, cache, cpus, relay, overtaking, habits: habitsOf(site) };
}

/**
 * `home` is the broker's DROVER_HOME. Sending the runner outlasts the call that began it, so that it gets through a slow
 * link; only `leaving` ends that.
 */
export function directPorter(site: DirectSite, home: string, leaving?: AbortSignal): Porter {
  const settings = porterSettingsOf(site);
  if (site.ssh !== undefined) {
    const link = sshLink({ name: site.name, ssh: site.ssh }, home);
    const run = restoringNode((command, call) => callOverSsh(link, command, call), site, link, home);
    return porterBehind({ run, prefix: site.exec ?? [], leaving }, settings);
  }
  if (site.exec !== undefined) return porterBehind({ run: callPorter, prefix: site.exec, leaving }, settings);
  const batch = site.batch ?? detectBatchKind() ?? "local";
  const workdir = site.workdir ?? (batch === "local" ? join(home, "jobs") : undefined);
  return (call) => {
    const argv = [process.execPath, runnerScriptPath(), "porter"];
    return callPorter({ argv, settings: { ...settings, batch, workdir } }, call);
  };
}

function porterBehind(route: Route, settings: PorterSettings): Porter {
  let installed: Promise<string[]> | undefined;
  const command = (): Promise<string[]> => {
    installed ??= install(route, settings).catch((error: unknown) => {
      installed = undefined;
      throw error;
    });
    return installed;
  };
  return async (call) => {
    const used = command();
    try {
      return await route.run({ argv: await used, settings }, call);
    } catch (error) {
      // Sites purge their scratch space.
      if (!(error instanceof NoPorter && RUNNER_GONE.test(error.said))) throw error;
      if (installed === used) installed = undefined;
      return await route.run({ argv: await command(), settings }, call);
    }
  };
}

/** Gives the words that run the porter. */
async function install({ run, prefix, leaving }: Route, settings: PorterSettings): Promise<string[]> {
  // sudo's PATH lacks a Node that a version manager has installed.
  const nodes = settings.node === undefined ? ["node", process.execPath] : [settings.node];
  let missing: NoPorter | undefined;
  for (const node of nodes) {
    try {
      const command = { argv: [...prefix, node, "-"], settings, wrap: installer };
      const { value } = await run(command, { errand: { verb: "install" }, signal: leaving });
      const runner = String(value);
      const needsQuotes =
        !SAME_IN_A_SHELL.test(runner) && (await joinsWords({ run, prefix: [...prefix, node], leaving }, settings));
      return [...prefix, node, needsQuotes ? shellQuote(runner) : runner, "porter"];
    } catch (error) {
      if (!(error instanceof NoPorter && error.said.includes(node) && NO_PROGRAM.test(error.said))) throw error;
      missing ??= error;
    }
  }
  throw new SiteUnreachable(`${missing?.message}; give the site's Node.js as node: PATH`, { cause: missing });
}

/** Whether a shell reads the words again, as behind ssh. One word with a space then arrives as two. */
async function joinsWords({ run, prefix, leaving }: Route, settings: PorterSettings): Promise<boolean> {
  const wrap = (requestLine: string): string => `
    console.log("\\n" + JSON.parse(${JSON.stringify(requestLine)}).marker);
    console.log(JSON.stringify({ kind: "done", value: !process.argv.includes("a b"), bytes: 0 }));
  `;
  const { value } = await run(
    { argv: [...prefix, "-", "a b"], settings, wrap },
    { errand: { verb: "install" }, signal: leaving },
  );
  return value === true;
}

/** Runs the porter once from a temporary file. It is written so that any Node can at least say that it is too old. */
function installer(requestLine: string): string {
  // The request comes first: a terminal echoes it, and is known by that.
  return `var request = ${JSON.stringify(requestLine)};
    if (parseInt(process.versions.node, 10) < 20) {
      console.error("Node.js is " + process.version + " there, and Drover needs 20; give another as node: PATH");
      process.exit(1);
    }
    var fs = require("fs");
    var folder = fs.mkdtempSync(require("os").tmpdir() + "/drover-");
    try {
      fs.writeFileSync(folder + "/runner.cjs", ${JSON.stringify(readFileSync(runnerScriptPath(), "utf8"))});
      var options = { input: request, stdio: ["pipe", "inherit", "inherit"] };
      process.exitCode = require("child_process").spawnSync(process.execPath, [folder + "/runner.cjs", "porter"], options).status;
    } finally {
      fs.rmSync(folder, { recursive: true });
    }
  `;
}
