// Where a head or a node keeps its certificates within DROVER_HOME.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { TlsCredentials } from "../bus/nats/link.ts";

export type CertifiedKind = "head" | "node";

export interface PkiFiles {
  readonly dir: string;
  readonly ca: string;
  /** Only on the head. */
  readonly caKey: string;
  readonly cert: string;
  readonly key: string;
}

export function pkiFiles(home: string, kind: CertifiedKind): PkiFiles {
  const dir = join(home, "pki");
  const file = (name: string): string => join(dir, name);
  return { dir, ca: file("ca.pem"), caKey: file("ca.key"), cert: file(`${kind}.pem`), key: file(`${kind}.key`) };
}

export function readCredentials(files: PkiFiles): TlsCredentials {
  return {
    ca: readFileSync(files.ca, "utf8"),
    cert: readFileSync(files.cert, "utf8"),
    key: readFileSync(files.key, "utf8"),
  };
}

/** The e-mail address in a certificate, by which NATS knows its holder. */
export function certificateUser(kind: CertifiedKind | "user", name: string): string {
  return `${name}@${kind}.drover`;
}
