// Which broker a command talks to: a head's, or this account's own, which is started when there is none.

import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, existsSync, openSync, readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { DroverError, InputError } from "../base/errors.ts";
import { findConfigFile, machineName, makeHome } from "../base/home.ts";
import { packagePath, VERSION } from "../base/package.ts";
import { recordedProcess } from "../base/process-record.ts";
import { askToStepDown } from "../client/broker.ts";
import { type Connection, findConnection, localConnectionPath, loginPath } from "../client/connection.ts";
import { request } from "../client/http.ts";
import { brokerFiles, chooseConfig, HOME_TAKEN, runningBroker } from "./broker-home.ts";

export interface BrokerWish {
  readonly home: string;
  /** The value of --config. */
  readonly configFile: string | undefined;
  /** The command places jobs, so it is its own configuration that must count, and not an earlier command's. */
  readonly placesJobs: boolean;
}

const START_MS = 60_000;
const LOOK_EVERY_MS = 20;
const START_AGAIN_MS = 500;
const MAX_LOG_BYTES = 4 << 20;

export async function findBroker(wish: BrokerWish): Promise<Connection> {
  const { home, configFile, placesJobs } = wish;
  if (process.env.DROVER_URL) return findConnection(home);
  if (await usesLogin(wish)) {
    // A job may well outlast the certificate with which it was sent.
    const { renewed } = await import("../identity/munge-login.ts");
    return await renewed(home, findConnection(home), Date.now());
  }
  makeHome(home);
  if (placesJobs || configFile !== undefined) {
    if (configFile !== undefined) await readConfig(wish);
    chooseConfig(home, configFile);
  }
  const deadline = performance.now() + START_MS;
  let started: StartedBroker | undefined;
  for (;;) {
    // A head that was killed has left its address behind. One in a container cannot be seen, but holds the lock.
    const headRuns = recordedProcess(join(home, "head.pid")) !== undefined;
    const found = (await ownBroker(home)) ?? (headRuns || started?.foundHomeTaken ? await ownHead(home) : undefined);
    if (found) return found;
    if (!headRuns && (started === undefined || started.hasGivenWay())) started = new StartedBroker(home);
    if (performance.now() > deadline) {
      throw new DroverError(
        `no broker has answered within ${START_MS / 1000}s; see ${headRuns ? "the head's log" : brokerFiles(home).log}`,
      );
    }
    await pause(LOOK_EVERY_MS);
  }
}

/** Someone who has logged in to a head uses its broker, unless they list sites of their own. */
async function usesLogin(wish: BrokerWish): Promise<boolean> {
  const { home, configFile } = wish;
  if (!existsSync(loginPath(home)) || existsSync(localConnectionPath(home))) return false;
  if (process.env.DROVER_BROKER === "own") return false;
  const path = findConfigFile(home, configFile);
  const isOwnFile = configFile !== undefined || path?.startsWith(`${home}/`);
  return !isOwnFile || (await readConfig(wish)).sites === undefined;
}

async function readConfig({ home, configFile }: BrokerWish) {
  return (await import("./config.ts")).loadConfig(home, configFile);
}

async function ownHead(home: string): Promise<Connection | undefined> {
  if (!existsSync(localConnectionPath(home))) return undefined;
  const head = findConnection(home);
  // A token of the user's choosing may be refused for good, and that is then the answer.
  return process.env.DROVER_TOKEN ? head : await ifItAnswers(head);
}

async function ownBroker(home: string): Promise<Connection | undefined> {
  const address = runningBroker(home);
  if (address === undefined) return undefined;
  if (address.host !== machineName()) {
    throw new DroverError(
      `the broker of ${home} runs on ${address.host}; run this there, or give this machine a DROVER_HOME of its own`,
    );
  }
  const broker = await ifItAnswers({ url: address.url, token: address.token });
  if (broker === undefined || address.version === VERSION) return broker;
  await askToStepDown(broker).catch(() => {});
  return undefined;
}

/** One that is stopping, or starting anew, does not. */
async function ifItAnswers(connection: Connection): Promise<Connection | undefined> {
  try {
    await request(connection, "GET", "/whoami");
    return connection;
  } catch (error) {
    if (error instanceof DroverError) return undefined;
    throw error;
  }
}

/** Several commands may each start one. All but one of those exit at once. */
class StartedBroker {
  private readonly child: ChildProcess;
  private readonly log: string;
  private readonly logStart: number;
  private readonly startedAt = performance.now();
  private failure: Error | undefined;

  constructor(home: string) {
    this.log = brokerFiles(home).log;
    if (sizeOf(this.log) > MAX_LOG_BYTES) renameSync(this.log, `${this.log}.1`);
    const output = openSync(this.log, "a", 0o600);
    this.logStart = sizeOf(this.log);
    this.child = spawn(process.execPath, [packagePath("dist", "drover.js"), "broker", "--idle", "1m"], {
      cwd: home,
      env: { ...process.env, DROVER_HOME: home },
      detached: true,
      stdio: ["ignore", output, output],
    });
    closeSync(output);
    this.child.on("error", (error) => {
      this.failure = error;
    });
    this.child.unref();
  }

  get foundHomeTaken(): boolean {
    return this.child.exitCode === HOME_TAKEN;
  }

  /** Throws if it has failed. */
  hasGivenWay(): boolean {
    const { exitCode, signalCode } = this.child;
    if (this.failure) throw new DroverError(`the broker cannot be started: ${this.failure.message}`);
    if (exitCode === null && signalCode === null) return false;
    if (exitCode === null || exitCode === 0 || exitCode === HOME_TAKEN) {
      return performance.now() - this.startedAt > START_AGAIN_MS;
    }
    const said = readFileSync(this.log)
      .subarray(this.logStart)
      .toString()
      .trim()
      .replace(/^drover: /gm, "");
    throw exitCode === 2 ? new InputError(said) : new DroverError(`the broker cannot start: ${said}`);
  }
}

function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}
