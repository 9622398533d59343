// A grid's certificate authority, made with OpenSSL's own commands as real ones are.

import { execFileSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const EXTENSIONS = {
  person: "basicConstraints=critical,CA:false\nextendedKeyUsage=clientAuth",
  server: "basicConstraints=critical,CA:false\nextendedKeyUsage=serverAuth",
  authority: "basicConstraints=critical,CA:true\nkeyUsage=keyCertSign,cRLSign",
  proxy: "proxyCertInfo=critical,language:id-ppl-inheritAll",
};
const NEW_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"];
const CRL_CONFIG = "[ca]\ndefault_ca=own\n[own]\ndatabase=index\ndefault_md=sha256\n";

/** A certificate and its key, in a folder of their own. */
export class GridCertificate {
  readonly certFile: string;
  readonly keyFile: string;
  private issued = 0;

  private constructor(readonly dir: string) {
    mkdirSync(dir, { recursive: true });
    this.certFile = join(dir, "cert.pem");
    this.keyFile = join(dir, "key.pem");
    writeFileSync(join(dir, "index"), "");
    writeFileSync(join(dir, "crl.conf"), CRL_CONFIG);
  }

  static root(dir: string, subject: string): GridCertificate {
    const root = new GridCertificate(dir);
    root.openssl(
      "req",
      "-x509",
      ...NEW_KEY,
      "-keyout",
      "key.pem",
      "-out",
      "cert.pem",
      "-subj",
      subject,
      "-days",
      "365",
    );
    return root;
  }

  get cert(): string {
    return readFileSync(this.certFile, "utf8");
  }

  get key(): string {
    return readFileSync(this.keyFile, "utf8");
  }

  get x509(): X509Certificate {
    return new X509Certificate(this.cert);
  }

  /** For 30 days. */
  issue(subject: string, extensions = EXTENSIONS.person): GridCertificate {
    const made = new GridCertificate(join(this.dir, String(++this.issued)));
    writeFileSync(join(made.dir, "extensions"), extensions);
    made.openssl("req", ...NEW_KEY, "-keyout", "key.pem", "-out", "request", "-utf8", "-subj", subject);
    const signer = ["-CA", this.certFile, "-CAkey", this.keyFile];
    made.openssl(
      "x509",
      "-req",
      "-in",
      "request",
      ...signer,
      "-extfile",
      "extensions",
      "-days",
      "30",
      "-out",
      "cert.pem",
    );
    return made;
  }

  /** Its revocation list in PEM, good for a day, once these have been added. */
  revoke(...certificates: GridCertificate[]): string {
    const ca = ["ca", "-config", "crl.conf", "-cert", "cert.pem", "-keyfile", "key.pem"];
    for (const { certFile } of certificates) this.openssl(...ca, "-revoke", certFile);
    return this.openssl(...ca, "-gencrl", "-crldays", "1");
  }

  openssl(...words: string[]): string {
    return execFileSync("openssl", words, { cwd: this.dir, encoding: "utf8", stdio: "pipe" });
  }
}
