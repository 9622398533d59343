// The site's certificate authority. A certificate names a kind and a name; only a head's can serve.

import "reflect-metadata";
import { randomBytes, webcrypto } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { isIP } from "node:net";
import * as x509 from "@peculiar/x509";
import { makeFolders, writeFileAtomic } from "../base/files.ts";
import { newKeyPair } from "./keys.ts";
import { type CertifiedKind, certificateUser, type PkiFiles } from "./pki-files.ts";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY_MS = 86_400_000;
const AUTHORITY_DAYS = 20 * 365;
const CERTIFICATE_DAYS = 5 * 365;

export interface Subject {
  readonly kind: CertifiedKind | "user";
  readonly name: string;
  /** The names and addresses under which a head serves. */
  readonly hosts?: readonly string[];
  /** Default: five years. */
  readonly lifetimeMs?: number;
}

export class Authority {
  private constructor(
    readonly certificatePem: string,
    private readonly key: webcrypto.CryptoKey,
  ) {}

  static async load(files: PkiFiles): Promise<Authority> {
    return new Authority(readFileSync(files.ca, "utf8"), await signingKey(readFileSync(files.caKey, "utf8")));
  }

  /** An existing authority is kept: replacing it would lock out every node. */
  static async loadOrCreate(files: PkiFiles, site: string, now: number): Promise<Authority> {
    if (existsSync(files.ca)) return await Authority.load(files);
    const pair = newKeyPair();
    const keys = { privateKey: await signingKey(pair.privateKey), publicKey: await verifyingKey(pair.publicKey) };
    const certificate = await x509.X509CertificateGenerator.createSelfSigned({
      ...validity(now, AUTHORITY_DAYS * DAY_MS),
      name: [{ O: ["Drover"] }, { CN: [`Drover CA of ${site}`] }],
      keys,
      extensions: [
        new x509.BasicConstraintsExtension(true, 0, true),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
        await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
      ],
    });
    makeFolders(files.dir, 0o700);
    writeFileAtomic(files.caKey, pair.privateKey);
    writeFileAtomic(files.ca, `${certificate.toString("pem")}\n`, 0o644);
    return await Authority.load(files);
  }

  /** The certificate, in PEM. Rejects a public key that is not P-256. */
  async issue(subject: Subject, publicKeyPem: string, now: number): Promise<string> {
    const { kind, name, hosts = [], lifetimeMs = CERTIFICATE_DAYS * DAY_MS } = subject;
    const issuer = new x509.X509Certificate(this.certificatePem);
    const { clientAuth, serverAuth } = x509.ExtendedKeyUsage;
    const certificate = await x509.X509CertificateGenerator.create({
      ...validity(now, lifetimeMs),
      subject: [{ O: ["Drover"] }, { OU: [kind] }, { CN: [name] }],
      issuer: issuer.subjectName,
      publicKey: await verifyingKey(publicKeyPem),
      signingKey: this.key,
      extensions: [
        new x509.BasicConstraintsExtension(false, undefined, true),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension(kind === "head" ? [serverAuth, clientAuth] : [clientAuth]),
        new x509.SubjectAlternativeNameExtension([
          { type: "email", value: certificateUser(kind, name) },
          ...hosts.map((host) => ({ type: isIP(host) ? ("ip" as const) : ("dns" as const), value: host })),
        ]),
        await x509.AuthorityKeyIdentifierExtension.create(issuer.publicKey),
      ],
    });
    return `${certificate.toString("pem")}\n`;
  }
}

function validity(
  now: number,
  lifetimeMs: number,
): { serialNumber: string; notBefore: Date; notAfter: Date; signingAlgorithm: typeof ALGORITHM } {
  return {
    serialNumber: `01${randomBytes(15).toString("hex")}`,
    // A node that has just booted may not have set its clock yet.
    notBefore: new Date(now - DAY_MS),
    notAfter: new Date(now + lifetimeMs),
    signingAlgorithm: ALGORITHM,
  };
}

function signingKey(pem: string): Promise<webcrypto.CryptoKey> {
  return webcrypto.subtle.importKey("pkcs8", x509.PemConverter.decodeFirst(pem), ALGORITHM, false, ["sign"]);
}

function verifyingKey(pem: string): Promise<webcrypto.CryptoKey> {
  return webcrypto.subtle.importKey("spki", x509.PemConverter.decodeFirst(pem), ALGORITHM, true, ["verify"]);
}
