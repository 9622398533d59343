// Keeps one LDAP server up to date with the site's model. Its readers are served by that server alone.

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Clock } from "../../base/clock.ts";
import { formatEndpoint } from "../../base/config-values.ts";
import { DroverError, messageOf } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import { passwordOf } from "../../base/secret.ts";
import type { SiteModel } from "../../contracts/site-model.ts";
import { LdapConnection, type LdapServer, readAuthority } from "./connection.ts";
import { entriesOf, existingLayout, type Layout, ownLayout } from "./layout.ts";
import { Ledger } from "./ledger.ts";
import { Mirror } from "./mirror.ts";
import type { ExistingServerSettings, LdapSettings } from "./settings.ts";
import { type Slapd, startSlapd } from "./slapd.ts";

export interface PublisherOptions {
  /** For slapd's files, and the ledger. */
  readonly dir: string;
  readonly settings: LdapSettings;
  readonly site: string;
  readonly clock: Clock;
  readonly log: Log;
}

interface Session {
  readonly connection: LdapConnection;
  readonly mirror: Mirror;
  readonly openedAt: number;
  /** The model that the server is known to hold, as JSON. */
  holds?: string;
}

const TIMEOUT_MS = 5000;
/** The next connection reads the entries again, and so mends what someone else has changed. */
export const SESSION_MS = 60_000;

export class Publisher {
  private readonly layout: Layout;
  private ledger: Ledger | undefined;
  private slapd: Slapd | undefined;
  private session: Session | undefined;

  constructor(private readonly options: PublisherOptions) {
    const { settings, site } = options;
    this.layout = settings.kind === "own" ? ownLayout(site) : existingLayout(settings);
  }

  get url(): string {
    const { settings } = this.options;
    return settings.kind === "own" ? `ldap://${formatEndpoint(settings.listen)}` : settings.url;
  }

  /** Without a model, the site's entries are withdrawn. It sends nothing if nothing has changed. One call at a time. */
  async publish(model: SiteModel | undefined): Promise<void> {
    try {
      const session = await this.currentSession();
      const wanted = JSON.stringify(model ?? null);
      if (session.holds === wanted) return;
      session.holds = undefined;
      await session.mirror.update(model ? entriesOf(model, this.layout) : []);
      session.holds = wanted;
    } catch (cause) {
      this.disconnect();
      throw new DroverError(`${this.url}: ${messageOf(cause)}`, { cause });
    }
  }

  /** An existing server goes on without the head, so what is in it is withdrawn. */
  async close(): Promise<void> {
    const { settings, log } = this.options;
    if (settings.kind === "existing" && this.ledger?.names.size) {
      await this.publish(undefined).catch((error: unknown) => log.warn(`entries are left in ${messageOf(error)}`));
    }
    this.disconnect();
    await this.slapd?.close();
  }

  private async currentSession(): Promise<Session> {
    const { dir, settings, site, clock, log } = this.options;
    const { session } = this;
    if (session && !session.connection.isClosed && clock.monotonic() - session.openedAt < SESSION_MS) return session;
    this.disconnect();
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    let server: LdapServer;
    if (settings.kind === "own") {
      this.slapd ??= await startSlapd({ dir, settings, suffixes: ownLayout(site).suffixes, clock, log });
      server = { ...this.slapd, timeoutMs: TIMEOUT_MS };
    } else {
      server = existingServer(settings);
    }
    this.ledger ??= new Ledger(settings.kind === "own" ? undefined : join(dir, "published.json"));
    const connection = new LdapConnection(server);
    this.session = { connection, mirror: new Mirror(connection, this.ledger), openedAt: clock.monotonic() };
    await connection.signIn();
    for (const base of [...this.layout.glue1, ...this.layout.glue2]) await this.session.mirror.makeBase(base);
    return this.session;
  }

  private disconnect(): void {
    this.session?.connection.close();
    this.session = undefined;
  }
}

/** Reads the files anew, so that a changed password needs no reload. */
export function existingServer(settings: ExistingServerSettings): LdapServer {
  const { url, bind_dn, starttls, ca_file } = settings;
  return {
    url,
    bind: { dn: bind_dn, password: passwordOf(settings) ?? "" },
    starttls,
    ca: readAuthority(ca_file),
    timeoutMs: TIMEOUT_MS,
  };
}
