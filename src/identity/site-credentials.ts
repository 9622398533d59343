// What this home shows to the head of another site: to read it, and to send one owner's jobs there.

import { existsSync } from "node:fs";
import type { Clock } from "../base/clock.ts";
import { Memo } from "../base/memo.ts";
import type { Connection } from "../client/connection.ts";
import { latestLogin, loginAt } from "../client/logins.ts";
import { peerConnection } from "../client/peer.ts";
import type { Owner } from "../contracts/broker.ts";
import type { SiteEntry } from "../contracts/site-list.ts";
import { newKeyPair } from "./keys.ts";
import { renewed } from "./munge-login.ts";
import { pkiFiles, readCredentials } from "./pki-files.ts";

type HeadEntry = SiteEntry & { readonly url: string };
type Proof = Pick<Connection, "token" | "cert" | "key">;

const MINTED_LIFETIME_MS = 3_600_000;
const MINT_AGAIN_MS = 600_000;

const isHead = (home: string): boolean => existsSync(pkiFiles(home, "head").caKey);

/** The entry's token, else a login at that head, else this head's own certificate, else that of the latest login. */
export async function readerConnection(home: string, site: HeadEntry, now: number): Promise<Connection> {
  const head = addressOf(home, site);
  if (head.token !== undefined) return head;
  const proof = (await loginProof(home, head.url, now)) ?? headProof(home) ?? (await latestCertificate(home, now));
  return { ...head, ...proof };
}

export class OwnerCredentials {
  private readonly minted = new Memo((account) => this.mint(account));
  private mintedAt = 0;

  constructor(
    private readonly home: string,
    private readonly clock: Clock,
  ) {}

  /** Undefined if there is something to show for this owner. */
  whyNone(site: HeadEntry, { name, account, runsBroker }: Owner): string | undefined {
    if (account === null) return `${name} has no account at this broker's site, which therefore cannot vouch for them`;
    if (isHead(this.home)) return undefined;
    if (!runsBroker) return `this broker has no authority of its own, so it cannot vouch for ${name}`;
    const hasLogin = loginAt(this.home, new URL(site.url).origin) ?? latestLogin(this.home)?.cert;
    return hasLogin || site.token_file !== undefined ? undefined : `not logged in; run \`drover login ${site.url}\``;
  }

  /** A home's logins and tokens are for its own account alone. A head vouches for anyone that it has admitted. */
  async connection(site: HeadEntry, { account, runsBroker }: Owner): Promise<Connection> {
    const { home, clock } = this;
    const { token, ...head } = addressOf(home, site);
    const login = runsBroker ? await loginProof(home, head.url, clock.now()) : undefined;
    if (login) return { ...head, ...login };
    if (account !== null && isHead(home)) return { ...head, ...(await this.certificateOf(account)) };
    if (!runsBroker) return head;
    return { ...head, ...(token === undefined ? await latestCertificate(home, clock.now()) : { token }) };
  }

  private async certificateOf(account: string): Promise<Proof> {
    // By the wall clock, as certificates expire; either way, since it may be set back.
    if (Math.abs(this.clock.now() - this.mintedAt) > MINT_AGAIN_MS) {
      this.minted.forget();
      this.mintedAt = this.clock.now();
    }
    return await this.minted.of(account);
  }

  private async mint(name: string): Promise<Proof> {
    const { Authority } = await import("./authority.ts");
    const authority = await Authority.load(pkiFiles(this.home, "head"));
    const { publicKey, privateKey } = newKeyPair();
    const subject = { kind: "user", name, lifetimeMs: MINTED_LIFETIME_MS } as const;
    return { cert: await authority.issue(subject, publicKey, this.clock.now()), key: privateKey };
  }
}

/** An entry needs no `ca_file` after a login at that head. */
function addressOf(home: string, site: HeadEntry): Connection {
  const head = peerConnection(home, site);
  return site.ca_file === undefined ? { ...head, ca: loginAt(home, head.url)?.ca ?? head.ca } : head;
}

async function loginProof(home: string, url: string, now: number): Promise<Proof | undefined> {
  const login = loginAt(home, url);
  if (!login) return undefined;
  const { token, cert, key } = await renewed(home, login, now);
  return { token, cert, key };
}

function headProof(home: string): Proof | undefined {
  if (!isHead(home)) return undefined;
  const { cert, key } = readCredentials(pkiFiles(home, "head"));
  return { cert, key };
}

/** A certificate can be shown to anyone. A token cannot: whoever sees it can use it. */
async function latestCertificate(home: string, now: number): Promise<Proof | undefined> {
  const login = latestLogin(home);
  if (login?.cert === undefined) return undefined;
  const { cert, key } = await renewed(home, login, now);
  return { cert, key };
}
