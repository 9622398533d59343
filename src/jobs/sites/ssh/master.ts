// Starts and ends OpenSSH's master process, which holds the one connection to a site. Nothing else ever logs in.

import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { closeSync, openSync, rmSync } from "node:fs";
import { describeFailure, runCommand } from "../../../base/command.ts";
import { readFileIfPresent } from "../../../base/files.ts";
import { packagePath } from "../../../base/package.ts";
import { findProgram } from "../../../base/programs.ts";
import type { SshAddress } from "../../../contracts/ssh-address.ts";
import { isListening } from "./link-files.ts";
import { type LoginFailure, loginFailure } from "./login-failure.ts";
import { destinationWords, type UserConfig } from "./user-config.ts";

const LOGIN_MS = 60_000;
const EXIT_MS = 5000;
const SHOW_EVERY_MS = 10;

export interface Master {
  readonly address: SshAddress;
  readonly socket: string;
}

const options = (...settings: string[]): string[] => settings.flatMap((setting) => ["-o", setting]);

/** Undoes what a configuration that was written for a person at a terminal may ask for. */
const NO_EXTRAS = [
  ...["-T", "-x", "-a"],
  ...options("ClearAllForwardings=yes", "PermitLocalCommand=no", "RemoteCommand=none"),
];

/** The words before a command line that is run over the master. */
export function sessionWords({ address, socket }: Master): string[] {
  // When a master is gone or refuses a session, ssh logs in by itself. A proxy that fails at once forbids that.
  const neverLogIn = options("ControlMaster=no", "ProxyCommand=false", "BatchMode=yes", "LogLevel=ERROR");
  return ["ssh", "-S", socket, ...NO_EXTRAS, ...neverLogIn, ...destinationWords(address)];
}

/** Tries keys, the agent and Kerberos, once. Undefined if the master runs. */
export async function startSilently(master: Master, config: UserConfig): Promise<LoginFailure | undefined> {
  const everyHop = options(
    "BatchMode=yes",
    "LogLevel=ERROR",
    `ConnectTimeout=${config.connectSeconds}`,
    `ServerAliveInterval=${config.keepaliveSeconds}`,
  );
  const errors = proxyLog(master);
  const env = {
    ...proxyEnvironment(everyHop, errors),
    SSH_ASKPASS: packagePath("libexec", "drover-ssh-no-prompt"),
    SSH_ASKPASS_REQUIRE: "force",
    // Before OpenSSH 8.4, an askpass is used only with a display.
    DISPLAY: process.env.DISPLAY || "none",
  };
  try {
    const argv = ["ssh", ...masterWords(master, "10m", everyHop)];
    const result = await runCommand(argv, { env, cwd: "/", timeoutMs: LOGIN_MS });
    if (await isListening(master.socket)) return undefined;
    const said = result.kind === "exited" ? result.stderr : describeFailure("ssh", result);
    return loginFailure(`${readFileIfPresent(errors) ?? ""}\n${said}`);
  } finally {
    rmSync(errors, { force: true });
  }
}

/** Whether ssh has a way to ask. Without one it would send empty passwords. */
export function canPrompt(): boolean {
  const { SSH_ASKPASS, SSH_ASKPASS_REQUIRE, DISPLAY } = process.env;
  const usesAskpass = SSH_ASKPASS_REQUIRE === "force" || (Boolean(DISPLAY) && SSH_ASKPASS_REQUIRE !== "never");
  return hasTerminal() || (Boolean(SSH_ASKPASS) && usesAskpass);
}

/** ssh talks to the person itself, so Drover sees no secret. True if the master runs. It stays until it is ended or cut. */
export async function startWithPrompts(master: Master, config: UserConfig): Promise<boolean> {
  // No ConnectTimeout, which would run while the person answers a jump host.
  const everyHop = options("BatchMode=no", `ServerAliveInterval=${config.keepaliveSeconds}`);
  const errors = proxyLog(master);
  const env = proxyEnvironment(everyHop, errors);
  const words = masterWords(master, "yes", everyHop);
  const stopShowing = showAsItGrows(errors);
  const removeLog = (): void => rmSync(errors, { force: true });
  const onInterrupt = (): void => {
    removeLog();
    process.kill(process.pid, "SIGINT");
  };
  process.once("SIGINT", onInterrupt);
  try {
    await once(spawn(findProgram("ssh") ?? "ssh", words, { env, cwd: "/", stdio: ["ignore", 2, 2] }), "exit");
  } finally {
    process.off("SIGINT", onInterrupt);
    stopShowing();
    removeLog();
  }
  return await isListening(master.socket);
}

/** A jump host's ssh that wrote to the terminal itself would hold it open for as long as the connection lasts. */
function showAsItGrows(path: string): () => void {
  let shown = 0;
  const show = (): void => {
    const text = readFileIfPresent(path) ?? "";
    process.stderr.write(text.slice(shown));
    shown = text.length;
  };
  const timer = setInterval(show, SHOW_EVERY_MS);
  return () => {
    clearInterval(timer);
    show();
  };
}

function proxyLog({ socket }: Master): string {
  return `${socket}.${randomUUID()}.log`;
}

export async function stopMaster({ address, socket }: Master): Promise<void> {
  await runCommand(["ssh", "-S", socket, "-O", "exit", ...destinationWords(address)], { timeoutMs: EXIT_MS });
  rmSync(socket, { force: true });
}

/** With `auto`, ssh replaces a dead socket, and of two that start together one stays. */
function masterWords({ address, socket }: Master, persist: string, everyHop: readonly string[]): string[] {
  const shared = options("ControlMaster=auto", `ControlPersist=${persist}`);
  return ["-S", socket, ...shared, ...NO_EXTRAS, ...everyHop, ...destinationWords(address), "exit"];
}

/** See libexec/drover-ssh-proxy. */
function proxyEnvironment(everyHop: readonly string[], errors: string): NodeJS.ProcessEnv {
  return {
    ...process.env,
    SHELL: packagePath("libexec", "drover-ssh-proxy"),
    DROVER_SSH_SHELL: process.env.DROVER_SSH_SHELL || process.env.SHELL || "/bin/sh",
    DROVER_SSH_OPTIONS: everyHop.join(" "),
    DROVER_SSH_ERRORS: errors,
  };
}

function hasTerminal(): boolean {
  try {
    closeSync(openSync("/dev/tty", "r+"));
    return true;
  } catch {
    return false;
  }
}
