// The one shared ssh connection to a site. It belongs to the home, not to a process: commands and brokers come and go.
//
// In the background a login is tried without any prompt. Once a server has refused that, none is tried until `connect`.

import { rmSync, statSync } from "node:fs";
import { type Clock, systemClock } from "../../../base/clock.ts";
import { runCommand } from "../../../base/command.ts";
import { DroverError, InputError } from "../../../base/errors.ts";
import { readFileIfPresent, writeFileAtomic } from "../../../base/files.ts";
import { LOGIN_NEEDED, parseSshAddress, SSH_ADDRESS_FORMS, type SshAddress } from "../../../contracts/ssh-address.ts";
import { SiteUnreachable } from "../job-site.ts";
import { LentTrunks } from "./lent-trunks.ts";
import { isListening, type LinkFiles, linkFiles, loginStamp } from "./link-files.ts";
import { pauseAfter } from "./login-failure.ts";
import { canPrompt, type Master, sessionWords, startSilently, startWithPrompts, stopMaster } from "./master.ts";
import { remoteLine } from "./remote-words.ts";
import { Sessions } from "./sessions.ts";
import { readUserConfig } from "./user-config.ts";

export const SESSION_REFUSED = /Session open refused by peer/;
const ANSWER_MS = 15_000;
const DISCONNECTED = "you have disconnected it";

export interface SshSite {
  readonly name: string;
  readonly ssh: string;
}

export class LoginNeeded extends SiteUnreachable {
  constructor(site: string, why: string) {
    super(`${LOGIN_NEEDED}: run drover site connect ${site} (${why})`);
  }
}

const links = new Map<string, SshLink>();

/** `home` is DROVER_HOME. The site need not be in the configuration yet. */
export function sshLink(site: SshSite, home: string): SshLink {
  const key = JSON.stringify([home, site.name, site.ssh]);
  const link = links.get(key) ?? new SshLink(site, home, systemClock);
  links.set(key, link);
  return link;
}

export class SshLink {
  readonly sessions: Sessions;
  readonly trunks = new LentTrunks();
  private readonly address: SshAddress;
  private finding: Promise<string> | undefined;
  private outage: { readonly failures: number; readonly until: number; readonly cause: string } | undefined;
  /** The socket of a master of the user's own, which is used and never ended. */
  private borrowed: string | undefined;
  /** Such a master that has stopped answering. It may have no keepalive, and then stays for hours. */
  private shunned: string | undefined;

  constructor(
    private readonly site: SshSite,
    private readonly home: string,
    private readonly clock: Clock,
  ) {
    const address = parseSshAddress(site.ssh);
    if (!address) throw new InputError(`${JSON.stringify(site.ssh)} is no ssh address; expected ${SSH_ADDRESS_FORMS}`);
    this.address = address;
    this.sessions = new Sessions(clock);
  }

  /**
   * The words that run a command there, with its standard streams passed on. Each word arrives as it is, whatever the
   * login shell. Neither this nor those words ever prompt. Throws LoginNeeded, or another SiteUnreachable.
   */
  async words(command: readonly string[]): Promise<string[]> {
    this.finding ??= this.findSocket().finally(() => {
      this.finding = undefined;
    });
    return [...sessionWords(this.masterAt(await this.finding)), remoteLine(command)];
  }

  /** Logs in, unless a connection answers, and lets ssh ask for what it needs. `words` then works in any process. */
  async connect(beforeLogin = (): void => {}): Promise<"new" | "kept" | "borrowed"> {
    const { socket, hold } = this.files();
    const outcome = await this.keepOrLogIn(this.masterAt(socket), beforeLogin);
    rmSync(hold, { force: true });
    this.outage = undefined;
    writeFileAtomic(loginStamp(this.home), `${this.clock.now()}\n`);
    return outcome;
  }

  /** Ends the connection, and makes none until `connect`. False if there was none. */
  async disconnect(): Promise<boolean> {
    const { socket, hold } = this.files();
    writeFileAtomic(hold, DISCONNECTED);
    const wasOpen = await isListening(socket);
    await stopMaster(this.masterAt(socket));
    return wasOpen;
  }

  /** A command has got no answer. A master of Drover's finds out by its keepalive whether it is dead. */
  async doubt(): Promise<void> {
    const { borrowed } = this;
    if (borrowed === undefined || (await this.answers(borrowed))) return;
    this.shunned = identityOf(borrowed);
    this.borrowed = undefined;
  }

  private async keepOrLogIn(master: Master, beforeLogin: () => void): Promise<"new" | "kept" | "borrowed"> {
    if (await isListening(master.socket)) {
      if (await this.answers(master.socket)) return "kept";
      await stopMaster(master);
    }
    const config = await readUserConfig(this.address);
    if (config.controlPath !== undefined && (await this.answers(config.controlPath))) return "borrowed";
    beforeLogin();
    const failed = `the login to ${this.site.name} has failed`;
    if (canPrompt()) {
      if (await startWithPrompts(master, config)) return "new";
      throw new DroverError(failed);
    }
    const failure = await startSilently(master, config);
    if (failure === undefined) return "new";
    const advice = failure.kind === "refused" ? "; run this in a terminal, where ssh can ask" : "";
    throw new DroverError(`${failed}: ${failure.cause.replace(/\.$/, "")}${advice}`);
  }

  private async findSocket(): Promise<string> {
    const { socket, hold } = this.files();
    if (await isListening(socket)) {
      this.outage = undefined;
      this.borrowed = undefined;
      return socket;
    }
    const whyHeld = readFileIfPresent(hold);
    if (whyHeld === DISCONNECTED) throw new LoginNeeded(this.site.name, whyHeld);
    if (this.borrowed !== undefined && (await isListening(this.borrowed))) return this.borrowed;
    if (this.outage && this.clock.monotonic() < this.outage.until) throw new SiteUnreachable(this.outage.cause);
    const config = await readUserConfig(this.address);
    this.borrowed = await this.usable(config.controlPath);
    if (this.borrowed !== undefined) return this.borrowed;
    if (whyHeld !== undefined) throw new LoginNeeded(this.site.name, whyHeld);

    const failure = await startSilently(this.masterAt(socket), config);
    if (failure === undefined) {
      this.outage = undefined;
      return socket;
    }
    const { kind, cause } = failure;
    if (kind === "refused") {
      writeFileAtomic(hold, cause);
      throw new LoginNeeded(this.site.name, cause);
    }
    const failures = (this.outage?.failures ?? 0) + 1;
    this.outage = { failures, cause, until: this.clock.monotonic() + pauseAfter(kind, failures) };
    throw new SiteUnreachable(cause);
  }

  private async usable(socket: string | undefined): Promise<string | undefined> {
    return socket !== undefined && identityOf(socket) !== this.shunned && (await isListening(socket))
      ? socket
      : undefined;
  }

  /** A master outlives its connection for a while, as after a laptop's sleep. */
  private async answers(socket: string): Promise<boolean> {
    const result = await runCommand([...sessionWords(this.masterAt(socket)), "exit"], { timeoutMs: ANSWER_MS });
    return result.kind === "exited" && (result.status !== 255 || SESSION_REFUSED.test(result.stderr));
  }

  private masterAt(socket: string): Master {
    return { address: this.address, socket };
  }

  private files(): LinkFiles {
    return linkFiles(this.home, this.address);
  }
}

/** Tells a socket from the next one at the same path. */
function identityOf(socket: string): string | undefined {
  const found = statSync(socket, { throwIfNoEntry: false });
  return found && `${found.ino} ${found.ctimeMs}`;
}
