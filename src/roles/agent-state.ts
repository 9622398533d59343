// An enrolled agent's own files: its spool, its last settings and its socket.

import { accessSync, constants } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../base/errors.ts";
import { makeFolders, writeFileAtomic } from "../base/files.ts";
import { isRoot, shortHostname } from "../base/home.ts";
import { readJsonFile } from "../base/json-file.ts";
import type { Log } from "../base/log.ts";
import { checkList } from "../checks/definitions.ts";
import { type NodeSettings, nodeSettings } from "../contracts/requests.ts";
import type { Enrolment } from "../fleet/agent-home.ts";
import { filterList } from "../plugins/filters.ts";

/** One for each machine, since an image's home may be shared; under /run where the home is read-only. */
export function agentStateDir(home: string, enrolment: Enrolment): string {
  const name = enrolment.kind === "node" ? enrolment.node : shortHostname();
  const inHome = join(home, "state", name);
  try {
    makeFolders(inHome, 0o700);
    accessSync(inHome, constants.W_OK);
    return inHome;
  } catch {
    const volatile = join((!isRoot() && process.env.XDG_RUNTIME_DIR) || "/run", "drover", name);
    makeFolders(volatile, 0o700);
    return volatile;
  }
}

export const agentRecordPath = (stateDir: string): string => join(stateDir, "agent.pid");
const settingsPath = (stateDir: string): string => join(stateDir, "settings.json");

/** Undefined if there are none that this release can use; the head sends them again. */
export function lastSettings(stateDir: string, log: Log): NodeSettings | undefined {
  try {
    const settings = readJsonFile(settingsPath(stateDir), nodeSettings);
    checkList.parse(settings?.checks ?? []);
    filterList.parse(settings?.filters ?? []);
    return settings;
  } catch (error) {
    log.warn(`the last settings are not used: ${messageOf(error)}`);
    return undefined;
  }
}

export function keepSettings(stateDir: string, settings: NodeSettings, log: Log): void {
  try {
    writeFileAtomic(settingsPath(stateDir), JSON.stringify(settings));
  } catch (error) {
    log.warn(`the settings are in force, but could not be kept for the next start: ${messageOf(error)}`);
  }
}
