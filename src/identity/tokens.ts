// Bearer tokens for people and scripts. Only their digests are stored.

import { randomBytes, X509Certificate } from "node:crypto";
import type { Clock } from "../base/clock.ts";
import {
  type Identity,
  type IssuedToken,
  ROLES,
  type Role,
  type TokenRecord,
  type TokenRequest,
} from "../contracts/api.ts";
import type { Migrations, Store } from "../store/store.ts";
import { accountOwner, type Caller, tokenOwner } from "./caller.ts";
import { digestOf, newSecret } from "./keys.ts";
import type { People } from "./people.ts";

type TokenRow = {
  id: string;
  digest: string;
  name: string;
  role: Role;
  created: number;
  expires: number;
  /** The token that it was derived from, and is revoked with. */
  parent: string | null;
  /** Whom it stands for: OWN_ACCOUNT, the holder of this certificate in PEM, or with null just its name. */
  origin: string | null;
};
type Grant = Pick<TokenRow, "name" | "role" | "expires" | "origin">;

const OWN_ACCOUNT = "own-account";

// A page asks many things at once. Only a token that is deleted with SQL outlasts that, by this long.
const RECHECK_MS = 2000;

export const tokenMigrations: Migrations = {
  "identity-001-tokens": {
    up: (store) =>
      store.schema
        .createTable("tokens")
        .addColumn("id", "text", (column) => column.primaryKey())
        .addColumn("digest", "text", (column) => column.notNull().unique())
        .addColumn("name", "text", (column) => column.notNull())
        .addColumn("role", "text", (column) => column.notNull())
        .addColumn("created", "bigint", (column) => column.notNull())
        .addColumn("expires", "bigint", (column) => column.notNull())
        .addColumn("parent", "text")
        .execute(),
  },
  "identity-002-origins": {
    up: (store) => store.schema.alterTable("tokens").addColumn("origin", "text").execute(),
  },
};

export function roleAllows(held: Role, needed: Role): boolean {
  return ROLES.indexOf(held) >= ROLES.indexOf(needed);
}

export class Tokens {
  private readonly tables;
  private readonly untilExit = new Map<string, Identity>();
  private readonly lately = new Map<string, Grant>();
  private recheckAt = 0;

  constructor(
    store: Store,
    private readonly clock: Clock,
    /** Without it, no token has an account but that of this process. */
    private readonly people?: People,
  ) {
    this.tables = store.withTables<{ tokens: TokenRow }>();
  }

  issue({ name, role, lifetimeMs }: TokenRequest): Promise<IssuedToken> {
    return this.insert({ name, role, expires: this.clock.now() + lifetimeMs, parent: null, origin: null });
  }

  /** A token for the holder of a valid one. It grants nothing more, and does not outlast it. */
  async derive(token: string, lifetimeMs: number): Promise<IssuedToken> {
    const digest = digestOf(token);
    const expires = this.clock.now() + lifetimeMs;
    const local = this.untilExit.get(digest);
    if (local) return await this.insert({ ...local, expires, parent: null, origin: OWN_ACCOUNT });
    // In one transaction, so that it cannot slip past the revoking of its parent.
    return await this.tables.transaction().execute(async (tables) => {
      const from = await tables.selectFrom("tokens").selectAll().where("digest", "=", digest).executeTakeFirstOrThrow();
      const { name, role, parent, id, origin } = from;
      const grant = { name, role, origin, expires: Math.min(expires, from.expires), parent: parent ?? id };
      return await this.insert(grant, tables);
    });
  }

  /** A token for the holder of a certificate. It counts only while the certificate would. */
  standIn({ name, role }: Identity, certificate: X509Certificate, lifetimeMs: number): Promise<IssuedToken> {
    const expires = Math.min(this.clock.now() + lifetimeMs, Date.parse(certificate.validTo));
    return this.insert({ name, role, expires, parent: null, origin: certificate.toString() });
  }

  /** A token that dies with this process, so that whoever takes over its port afterwards learns nothing of use. */
  issueUntilExit(identity: Identity): string {
    const token = newSecret();
    this.untilExit.set(digestOf(token), identity);
    return token;
  }

  /** Undefined for one that is wrong, expired or revoked. Rejects with NotAdmitted if its holder is no longer let in. */
  async identify(token: string): Promise<Caller | undefined> {
    const digest = digestOf(token);
    const own = this.untilExit.get(digest);
    if (own) return { ...own, owner: accountOwner(own.name) };
    const held = await this.lookUp(digest);
    if (!held) return undefined;
    const { name, role, origin } = held;
    if (origin === OWN_ACCOUNT) return { name, role, owner: accountOwner(name) };
    if (origin !== null) return await this.people?.ofCertificate(new X509Certificate(origin));
    return (await this.people?.ofToken({ name, role })) ?? { name, role, owner: tokenOwner(name) };
  }

  async list(): Promise<TokenRecord[]> {
    const valid = this.tables.selectFrom("tokens").selectAll().where("expires", ">", this.clock.now());
    return (await valid.orderBy("created").execute()).map(recordOf);
  }

  /** False if there is no such token. */
  async revoke(id: string): Promise<boolean> {
    const revoked = this.tables.deleteFrom("tokens").where((match) => match("id", "=", id).or("parent", "=", id));
    const { numDeletedRows } = await revoked.executeTakeFirstOrThrow();
    this.lately.clear();
    return numDeletedRows > 0;
  }

  private async lookUp(digest: string): Promise<Grant | undefined> {
    if (this.clock.monotonic() >= this.recheckAt) {
      this.lately.clear();
      this.recheckAt = this.clock.monotonic() + RECHECK_MS;
    }
    const row = this.lately.get(digest) ?? (await this.read(digest));
    return row && row.expires > this.clock.now() ? row : undefined;
  }

  private async read(digest: string) {
    const stored = this.tables
      .selectFrom("tokens")
      .select(["name", "role", "expires", "origin"])
      .where("digest", "=", digest);
    const row = await stored.executeTakeFirst();
    if (row) this.lately.set(digest, row);
    return row;
  }

  private async insert(grant: Grant & Pick<TokenRow, "parent">, tables = this.tables): Promise<IssuedToken> {
    const token = newSecret();
    const created = this.clock.now();
    const row = { ...grant, id: randomBytes(4).toString("hex"), digest: digestOf(token), created };
    await tables.deleteFrom("tokens").where("expires", "<", created).execute();
    await tables.insertInto("tokens").values(row).execute();
    return { ...recordOf(row), token };
  }
}

function recordOf({ id, name, role, created, expires }: TokenRow): TokenRecord {
  return { id, name, role, created: new Date(created).toISOString(), expires: new Date(expires).toISOString() };
}
