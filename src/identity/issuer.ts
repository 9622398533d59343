// One certificate authority of someone else's: what it has signed, what it may sign, and what it has revoked.

import type { X509Certificate } from "node:crypto";
import { messageOf } from "../base/errors.ts";
import { loadTypedFile } from "../base/text-file.ts";
import { matchesWildcard } from "../base/wildcard.ts";
import { type Revocations, revocationsBy } from "./revocations.ts";
import { comparable, parseSubject, partsOf, slashed } from "./subjects.ts";

const MAX_CRL_BYTES = 16 << 20;
const MAX_POLICY_BYTES = 1 << 20;

export interface IssuerFiles {
  readonly crl: string | undefined;
  /** Globus's list of the subjects that it may sign. */
  readonly signingPolicy: string | undefined;
}

export function isSignedBy(certificate: X509Certificate, authority: X509Certificate): boolean {
  return certificate.checkIssued(authority) && certificate.verify(authority.publicKey);
}

/** What is wrong with its dates, to follow its name in a sentence. */
export function whyOutOfDate({ validFrom, validTo }: X509Certificate, now: number): string | undefined {
  if (now < Date.parse(validFrom)) return `is not valid before ${new Date(validFrom).toISOString()}`;
  return now > Date.parse(validTo) ? `expired at ${new Date(validTo).toISOString()}` : undefined;
}

export class Issuer {
  readonly name: string;
  // Read when first needed: a grid's folder has a hundred authorities, and some lists are long.
  private revocations: Promise<Revocations | undefined> | undefined;
  private patterns: Promise<string[]> | undefined;

  constructor(
    readonly certificate: X509Certificate,
    readonly files: IssuerFiles,
  ) {
    this.name = slashed(partsOf(certificate.subject));
  }

  /** Why a certificate that it has signed does not count. A file that cannot be read admits nobody. */
  async objectionTo(signed: X509Certificate, now: number): Promise<string | undefined> {
    const subject = slashed(partsOf(signed.subject));
    const fault = await this.fault(now);
    if (fault !== undefined) return fault;
    if ((await this.revocations)?.has(signed)) return `the certificate of ${subject} has been revoked`;
    const patterns = await this.patterns;
    if (patterns === undefined || patterns.some((one) => matchesWildcard(one, comparable(subject)))) return undefined;
    return `the signing policy of ${this.name} does not cover ${subject}`;
  }

  /** Why nothing that it has signed counts. */
  async fault(now: number): Promise<string | undefined> {
    const dated = whyOutOfDate(this.certificate, now);
    if (dated !== undefined) return `the authority ${this.name} ${dated}`;
    const { crl, signingPolicy } = this.files;
    try {
      if (signingPolicy !== undefined) this.patterns ??= readPatterns(signingPolicy);
      await this.patterns;
      if (crl === undefined) return undefined;
      this.revocations ??= loadTypedFile(crl, MAX_CRL_BYTES).then((pem) => revocationsBy(this.certificate, pem));
      const revocations = await this.revocations;
      if (revocations === undefined) return `${crl} has no revocation list, in PEM, that ${this.name} has signed`;
      if (now <= revocations.nextUpdate) return undefined;
      return `the revocation list ${crl} expired at ${new Date(revocations.nextUpdate).toISOString()}`;
    } catch (error) {
      return `the revocation list or signing policy of ${this.name} cannot be read: ${messageOf(error)}`;
    }
  }
}

/** From lines such as: cond_subjects globus '"/C=PL/O=GRID/*" "/C=PL/O=PL-Grid/*"' */
async function readPatterns(path: string): Promise<string[]> {
  const text = (await loadTypedFile(path, MAX_POLICY_BYTES)).replace(/^[ \t]*#.*/gm, "");
  const lists = [...text.matchAll(/cond_subjects\s+globus\s+'((?:"[^"]*"|[^'"])*)'/g)].map(([, list = ""]) => list);
  const typed = lists.flatMap((list) => list.match(/"[^"]*"|[^\s"]+/g) ?? []).map((one) => one.replaceAll('"', ""));
  return typed.map((pattern) => comparable(parseSubject(pattern) ?? pattern));
}
