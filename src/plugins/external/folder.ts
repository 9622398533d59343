// Learns what a plugin's folder holds: how it is run, and what it says of itself. This runs the plugin, as this user.

import { existsSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { type Clock, systemClock } from "../../base/clock.ts";
import { InputError, messageOf } from "../../base/errors.ts";
import { findProgram } from "../../base/programs.ts";
import { formatDuration } from "../../base/units.ts";
import { PLUGIN_NAME, type PluginDescription, pluginDescription } from "../../contracts/plugin-protocol.ts";
import type { Launch } from "../../contracts/plugins.ts";
import { descriptionFaults } from "./description.ts";
import { LastWords } from "./last-words.ts";
import { argvOf } from "./launch.ts";
import { NODE_LIMITS, START_DEADLINE_MS } from "./limits.ts";
import { readHello } from "./line-dialect.ts";
import { readManifest } from "./manifest.ts";
import { whyNotPermitted } from "./permitted-types.ts";
import { PluginProcess } from "./plugin-process.ts";

export interface PluginFolder {
  readonly name: string;
  readonly launch: Launch;
  readonly description: PluginDescription;
}

const MANIFEST = "plugin.yaml";

const LAUNCHES: Readonly<Record<string, Launch>> = {
  "plugin.py": { kind: "python", file: "plugin.py" },
  "plugin.mjs": { kind: "node", file: "plugin.mjs" },
  plugin: { kind: "program", argv: ["./plugin"] },
};

/** Rejects with an InputError that says what to change. */
export async function readPluginFolder(dir: string, clock: Clock = systemClock): Promise<PluginFolder> {
  const name = nameOf(dir);
  const manifest = existsSync(join(dir, MANIFEST)) ? readManifest(join(dir, MANIFEST)) : undefined;
  const launch = manifest?.launch ?? launchOf(dir);
  if ("argv" in launch) checkProgram(dir, launch.argv[0] ?? "");
  const own = launch.kind === "nagios" ? describeNagios(dir, name) : await askForHello(dir, launch, clock);
  const parameters = { ...own.parameters, ...manifest?.described.parameters };
  const description = { ...own, ...manifest?.described, parameters };
  const faults = descriptionFaults(description);
  if (faults.length > 0) throw new InputError(faults.map((fault) => `${dir}: ${fault}`).join("\n"));
  return { name, launch, description };
}

function nameOf(dir: string): string {
  if (!existsSync(dir)) throw new InputError(`${dir}: there is no such folder`);
  if (!statSync(dir).isDirectory()) throw new InputError(`${dir} is a file; give the folder that holds the plugin`);
  const name = basename(resolve(dir));
  if (PLUGIN_NAME.test(name)) return name;
  const better = name.toLowerCase().replace(/[^a-z0-9]+/g, "-");
  throw new InputError(
    `${dir}: a plugin is named after its folder, in up to 40 lower-case letters, digits and -, with a letter first; ` +
      `rename the folder${PLUGIN_NAME.test(better) ? ` to ${better}` : ""}`,
  );
}

function launchOf(dir: string): Launch {
  const files = Object.keys(LAUNCHES).filter((file) => statSync(join(dir, file), { throwIfNoEntry: false })?.isFile());
  if (files.length > 1)
    throw new InputError(`${dir} holds ${files.join(" and ")}; keep one, or give "run" in ${MANIFEST}`);
  const launch = LAUNCHES[files[0] ?? ""];
  if (launch) return launch;
  const slip = existsSync(join(dir, "plugin.yml")) ? `; rename plugin.yml to ${MANIFEST}` : "";
  throw new InputError(
    `${dir} holds no plugin: expected plugin.py, plugin.mjs, a program called plugin, ` +
      `or a ${MANIFEST} with "run" or "nagios"${slip}`,
  );
}

/** A program outside the folder need only be on the nodes. */
function checkProgram(dir: string, program: string): void {
  const path = join(dir, program);
  if (program.startsWith("/")) return;
  if (program.split("/").includes("..")) {
    throw new InputError(
      `${dir}: ${program} is outside the folder; move it in, or give its absolute path on the nodes`,
    );
  }
  if (!program.includes("/")) {
    if (!existsSync(path) || findProgram(program)) return;
    throw new InputError(`${dir}: write ./${program} for the file in the folder`);
  }
  if (!existsSync(path)) throw new InputError(`${dir}: there is no file ${program}`);
  if (!findProgram(path)) throw new InputError(`${path} is not executable; run: chmod +x ${path}`);
}

function describeNagios(dir: string, name: string): PluginDescription {
  if (whyNotPermitted(`metric.${name}`)) {
    throw new InputError(`${dir}: metric.${name} is Drover's own; rename the folder, for instance to nagios-${name}`);
  }
  return pluginDescription.parse({ kind: "sensor", produces: [`check.${name}`, `metric.${name}`] });
}

async function askForHello(dir: string, launch: Launch, clock: Clock): Promise<PluginDescription> {
  const options = { dir: resolve(dir), clock, limits: NODE_LIMITS };
  const lastWords = new LastWords();
  const refusal = (cause: string): InputError =>
    new InputError([`${dir}: the plugin ${cause}`, ...lastWords.lines.map((line) => `  ${line}`)].join("\n"));
  let hello: PluginDescription | undefined;
  let failure = "";
  let child: PluginProcess;
  try {
    child = new PluginProcess(argvOf(launch, options), options, {
      errorLine: (text) => lastWords.add(text),
      broke: (cause) => (failure = cause),
      line(text) {
        if (text.trim() === "") return;
        try {
          hello = readHello(text);
          child.kill();
        } catch (error) {
          child.abort(messageOf(error));
        }
      },
    });
  } catch (error) {
    throw refusal(`could not be started: ${messageOf(error)}`);
  }
  child.endInput();
  await new Promise<void>((resolve) => {
    const deadline = clock.after(START_DEADLINE_MS, () => {
      child.abort(`did not say hello within ${formatDuration(START_DEADLINE_MS)}`);
      resolve();
    });
    void child.gone.then(() => {
      deadline.cancel();
      resolve();
    });
  });
  if (hello) return hello;
  throw refusal(failure.startsWith("exited") ? `${failure} before it said hello${hintFor(failure, launch)}` : failure);
}

function hintFor(exit: string, launch: Launch): string {
  if (exit.endsWith(" 127")) return "; does its #! line name a program that is installed, and end without a CR?";
  if (!exit.endsWith(" 0")) return "";
  return launch.kind === "python" ? "; does the file end by calling run() on its class?" : "";
}
