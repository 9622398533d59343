// What a broker that runs on demand keeps in DROVER_HOME, so that commands find it.

import { rmSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { readFileIfPresent, writeFileAtomic } from "../base/files.ts";
import { machineName } from "../base/home.ts";

export interface BrokerAddress {
  readonly url: string;
  readonly token: string;
  /** A home may be shared by several login nodes. */
  readonly host: string;
  readonly pid: number;
  readonly version: string;
}

/** A broker's exit status when another, or a head, has the home. */
export const HOME_TAKEN = 75;

/** How often a broker touches its address. */
export const HEARTBEAT_MS = 2000;
// NFS caches a file's times for up to a minute.
const SILENCE_MS = 90_000;

export const brokerFiles = (home: string) => ({
  address: join(home, "broker.json"),
  lock: join(home, "broker.lock"),
  log: join(home, "broker.log"),
  chosenConfig: join(home, "broker.config-path"),
});

/** The broker that has announced itself, unless it has died since. */
export function runningBroker(home: string): BrokerAddress | undefined {
  const path = brokerFiles(home).address;
  const address = readAddress(path);
  const touched = statSync(path, { throwIfNoEntry: false })?.mtimeMs;
  if (address === undefined || touched === undefined) return undefined;
  const isAlive = address.host === machineName() ? isOwnProcess(address.pid) : Date.now() - touched < SILENCE_MS;
  return isAlive ? address : undefined;
}

function readAddress(path: string): BrokerAddress | undefined {
  const text = readFileIfPresent(path);
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    // The next broker writes it anew.
    return undefined;
  }
}

function isOwnProcess(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** The value of --config with which jobs were last sent. It outlasts the broker, since the jobs do. */
export function chosenConfig(home: string): string | undefined {
  return readFileIfPresent(brokerFiles(home).chosenConfig);
}

export function chooseConfig(home: string, given: string | undefined): void {
  const path = given === undefined ? undefined : resolve(given);
  if (path === chosenConfig(home)) return;
  if (path === undefined) rmSync(brokerFiles(home).chosenConfig, { force: true });
  else writeFileAtomic(brokerFiles(home).chosenConfig, path);
}
