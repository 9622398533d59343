import { X509Certificate } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { GridCertificate } from "../../test/support/grid-ca.ts";
import { describeWith, needs } from "../../test/support/peers.ts";
import { scratchDir } from "../../test/support/scratch.ts";
import { revocationsBy } from "./revocations.ts";

describeWith([needs.program("openssl")], "a revocation list", () => {
  test("of 20,000 entries and signed with RSA is read as OpenSSL reads it", () => {
    const ca = GridCertificate.root(scratchDir(), "/CN=Root");
    ca.openssl(..."req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=Root".split(" "));
    const [revoked, valid] = [ca.issue("/CN=A"), ca.issue("/CN=B")];
    const entry = (n: number) => `R\t490101000000Z\t250101000000Z,keyCompromise\t${800_000 + n}\tunknown\t/CN=${n}\n`;
    writeFileSync(join(ca.dir, "index"), Array.from({ length: 20_000 }, (_, n) => entry(n)).join(""));
    const pem = ca.revoke(revoked);
    writeFileSync(join(ca.dir, "crl.pem"), pem);

    const list = revocationsBy(new X509Certificate(ca.cert), pem);
    expect([list?.has(revoked.x509), list?.has(valid.x509)]).toEqual([true, false]);
    const [, nextUpdate = ""] = ca.openssl("crl", "-in", "crl.pem", "-noout", "-nextupdate").split("=");
    expect(list?.nextUpdate).toBe(Date.parse(nextUpdate));
  });

  test("that is altered or cut short does not count", () => {
    const ca = GridCertificate.root(scratchDir(), "/CN=Root");
    const encoded = Buffer.from(ca.revoke(ca.issue("/CN=A")).replace(/-----.*-----/g, ""), "base64");
    const read = (bytes: Buffer) =>
      revocationsBy(ca.x509, `-----BEGIN X509 CRL-----\n${bytes.toString("base64")}\n-----END X509 CRL-----\n`);
    expect(read(encoded)).toBeDefined();
    expect(read(Buffer.from(encoded.toString("latin1").replace("Root", "Ruut"), "latin1"))).toBeUndefined();
    for (let length = 0; length < encoded.length; length += 1) {
      expect(() => read(encoded.subarray(0, length))).toThrow(/damaged|cut short/);
    }
  });
});
