// Keys and secrets, from Node's own cryptography.

import { createHash, generateKeyPairSync, randomBytes } from "node:crypto";

/** In PEM. */
export function newKeyPair(): { readonly publicKey: string; readonly privateKey: string } {
  return generateKeyPairSync("ec", {
    namedCurve: "P-256",
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs8", format: "pem" },
  });
}

export function newSecret(): string {
  return `drv_${randomBytes(24).toString("base64url")}`;
}

export function digestOf(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}
