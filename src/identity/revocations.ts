// An authority's list of the certificates that it has revoked (a CRL).

import "reflect-metadata";
import type { X509Certificate } from "node:crypto";
import * as x509 from "@peculiar/x509";

export interface Revocations {
  /** After this time the list is too old to trust. */
  readonly nextUpdate: number;
  has(certificate: X509Certificate): boolean;
}

const plainSerial = (hex: string): string => hex.toLowerCase().replace(/^0+/, "");

/** Of the lists in this PEM text, the newest that the authority has signed. Rejects if one cannot be read. */
export async function revocationsBy(authority: X509Certificate, pem: string): Promise<Revocations | undefined> {
  const signer = new x509.X509Certificate(authority.raw);
  const lists = (pem.match(/-----BEGIN X509 CRL-----[^-]+-----END X509 CRL-----/g) ?? [])
    .map((block) => new x509.X509Crl(block))
    .filter(({ issuer }) => issuer === signer.subject)
    .sort((one, other) => other.thisUpdate.getTime() - one.thisUpdate.getTime());
  for (const list of lists) {
    if (!(await list.verify({ publicKey: signer.publicKey }))) continue;
    const serials = new Set(list.entries.map(({ serialNumber }) => plainSerial(serialNumber)));
    return {
      nextUpdate: list.nextUpdate?.getTime() ?? Number.POSITIVE_INFINITY,
      has: ({ serialNumber }) => serials.has(plainSerial(serialNumber)),
    };
  }
  return undefined;
}
