// Whom a head admits, and as which account. It is decided anew for each request, so a change holds at once.

import { X509Certificate } from "node:crypto";
import type { Clock } from "../base/clock.ts";
import { userName } from "../base/home.ts";
import { oneLine } from "../base/text.ts";
import type { Identity } from "../contracts/api.ts";
import type { Owner } from "../contracts/broker.ts";
import { type FindAccount, whyNotAPerson } from "./accounts.ts";
import { accountOwner, type Caller, NotAdmitted, tokenOwner } from "./caller.ts";
import type { ForeignAuthority } from "./foreign-authority.ts";
import type { Mapping } from "./grid-mapfile.ts";
import { isSignedBy, whyOutOfDate } from "./issuer.ts";
import { ACCOUNT_NAME, type UserSettings } from "./settings.ts";
import { comparable, isAmbiguous, partsOf, slashed } from "./subjects.ts";

export interface PeopleSources {
  /** This site's authority, in PEM. */
  readonly ca: string | undefined;
  readonly settings: () => UserSettings;
  readonly authorities: () => readonly ForeignAuthority[];
  readonly findAccount: FindAccount;
  readonly firstUserId: number;
  readonly clock: Clock;
}

export class People {
  private readonly own: X509Certificate | undefined;

  constructor(private readonly sources: PeopleSources) {
    this.own = sources.ca === undefined ? undefined : new X509Certificate(sources.ca);
  }

  /** For a certificate whose key the caller has. Rejects with NotAdmitted. None gives more than the role `user`. */
  async ofCertificate(certificate: X509Certificate): Promise<Caller> {
    const now = this.sources.clock.now();
    const parts = partsOf(certificate.subject);
    const subject = oneLine(slashed(parts));
    if (isProxy(certificate)) {
      const fix = "give the certificate itself to `drover login --cert`";
      throw new NotAdmitted(`proxy certificates are not accepted; ${fix}`, "proof");
    }
    const dated = whyOutOfDate(certificate, now);
    if (dated !== undefined)
      throw new NotAdmitted(`the certificate of ${subject} ${dated}; see \`drover login\``, "proof");
    if (this.own && isSignedBy(certificate, this.own)) return await this.ofOwn(certificate);

    // Several entries may share an issuer, each with a map of its own.
    let refusal: NotAdmitted | undefined;
    for (const authority of this.sources.authorities().filter((one) => one.issuerOf(certificate, now))) {
      const objection = await authority.objectionTo(certificate, now);
      if (objection !== undefined) throw new NotAdmitted(oneLine(objection), "proof");
      const caller = await this.ofForeign(authority, certificate);
      if (caller) return caller;
      refusal ??= new NotAdmitted(`${subject} of ${authority.entry.name} is not mapped to an account at this site`);
    }
    const issuer = oneLine(slashed(partsOf(certificate.issuer)));
    throw refusal ?? new NotAdmitted(`this site does not trust ${issuer}, which has certified ${subject}`, "proof");
  }

  /** A token has an account only if the configuration gives its name one, and that account is admitted. */
  async ofToken(identity: Identity): Promise<Caller> {
    const { tokens = {} } = this.sources.settings();
    const owner = tokenOwner(identity.name);
    const mapped = Object.hasOwn(tokens, identity.name) ? tokens[identity.name] : undefined;
    return { ...identity, owner: mapped === undefined ? owner : withAccount(owner, await this.admit(mapped)) };
  }

  /** The name of an account that may use this site. Rejects with NotAdmitted. */
  async admit(who: string | number): Promise<string> {
    const { settings, findAccount, firstUserId } = this.sources;
    const account = typeof who === "number" || ACCOUNT_NAME.test(who) ? await findAccount(who) : undefined;
    if (!account) throw new NotAdmitted(`this site's head has no account ${oneLine(String(who), 64)}`);
    const { name, groups } = account;
    const unfit = whyNotAPerson(account, firstUserId);
    if (unfit !== undefined) throw new NotAdmitted(unfit);
    if (!ACCOUNT_NAME.test(name)) throw new NotAdmitted(`the name ${name} has more than letters, digits and _ . @ -`);
    const { allow, deny = [] } = settings();
    const covers = (entry: string): boolean =>
      entry.startsWith("@") ? groups.includes(entry.slice(1)) : entry === name;
    if (deny.some(covers)) throw new NotAdmitted(`the account ${name} is shut out by users.deny`);
    if (allow && !allow.some(covers)) throw new NotAdmitted(`the account ${name} is not among users.allow`);
    return name;
  }

  private async ofOwn(certificate: X509Certificate): Promise<Caller> {
    const holder = droverHolder(certificate);
    if (holder?.kind === "head") return headOf("this-site");
    if (holder?.kind !== "user") throw new NotAdmitted("a node's certificate is for the bus alone");
    const account = await this.admit(holder.name);
    return { name: account, role: "user", owner: accountOwner(account) };
  }

  private async ofForeign(authority: ForeignAuthority, certificate: X509Certificate): Promise<Caller | undefined> {
    const { name: from, same_names: sameNames } = authority.entry;
    const holder = droverHolder(certificate);
    if (holder?.kind === "head") return headOf(from);
    if (holder && holder.kind !== "user") throw new NotAdmitted("a node's certificate is for the bus alone");
    const parts = partsOf(certificate.subject);
    const subject = slashed(parts);
    if (isAmbiguous(parts)) throw new NotAdmitted(`a part of the subject ${oneLine(subject)} reads like two parts`);

    const mapping =
      authority.mappingOf(subject, holder?.name) ??
      (sameNames && holder ? await this.namesake(holder.name) : undefined);
    if (mapping === undefined) return undefined;
    if ("refusal" in mapping)
      throw new NotAdmitted(`the mapping of ${oneLine(subject)} is refused: ${mapping.refusal}`);
    const commonName = parts.findLast((part) => part.startsWith("CN="))?.slice("CN=".length) ?? subject;
    const name = `${oneLine(commonName, 64)}@${from}`;
    const key = `certificate:${from}:${holder ? subject : comparable(subject)}`;
    return { name, role: "user", owner: withAccount({ key, name }, await this.admit(mapping.account)) };
  }

  /** The head's own account holds the authority's key, so it is given only by name. */
  private async namesake(name: string): Promise<Mapping | undefined> {
    // A name service may answer with another account: for an alias, or for another letter case.
    const found = ACCOUNT_NAME.test(name) ? await this.sources.findAccount(name) : undefined;
    return name === userName() || (found && found.name !== name) ? undefined : { account: name };
  }
}

/** Someone who is mapped anew starts afresh, since their earlier jobs and files belong to the earlier account. */
function withAccount({ key, name }: Pick<Owner, "key" | "name">, account: string): Owner {
  return { ...accountOwner(account), key: `${key} as ${account}`, name };
}

/** A head reads other sites with its own certificate. */
function headOf(site: string): Caller {
  const name = `head@${site}`;
  return { name, role: "viewer", owner: { key: `head:${site}`, name, account: null, runsBroker: false } };
}

/** Undefined for a certificate that no Drover site has issued. */
function droverHolder({ subject, issuer }: X509Certificate): { kind: string; name: string } | undefined {
  const [, kind, name] = /^O=Drover\nOU=(\w+)\nCN=(.+)$/.exec(subject ?? "") ?? [];
  return kind && name && issuer.startsWith("O=Drover\n") ? { kind, name } : undefined;
}

// The identifier of RFC 3820's extension, as it is encoded.
const PROXY_EXTENSION = Buffer.from("06082b0601050507010e", "hex");

function isProxy({ raw, subject = "", issuer }: X509Certificate): boolean {
  return raw.includes(PROXY_EXTENSION) || ["proxy", "limited proxy"].some((old) => subject === `${issuer}\nCN=${old}`);
}
