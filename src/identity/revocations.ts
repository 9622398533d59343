// An authority's list of the certificates that it has revoked (a CRL, RFC 5280). Node has no reader for one, and the
// library that makes Drover's certificates refuses the long lists that real authorities publish.

import { verify, type X509Certificate } from "node:crypto";

export interface Revocations {
  /** After this time the list is too old to trust. */
  readonly nextUpdate: number;
  has(certificate: X509Certificate): boolean;
}

/** One value of DER. */
interface Value {
  readonly tag: number;
  readonly content: Buffer;
  readonly whole: Buffer;
}

const [INTEGER, UTC_TIME, GENERALIZED_TIME, SEQUENCE] = [0x02, 0x17, 0x18, 0x30];
/** By the encoded identifier of the signature's algorithm: RSA, then ECDSA, then Ed25519, which names no digest. */
const DIGESTS: Readonly<Record<string, string | null>> = {
  "2a864886f70d010105": "sha1",
  "2a864886f70d01010b": "sha256",
  "2a864886f70d01010c": "sha384",
  "2a864886f70d01010d": "sha512",
  "2a8648ce3d040302": "sha256",
  "2a8648ce3d040303": "sha384",
  "2a8648ce3d040304": "sha512",
  "2b6570": null,
};

const plainSerial = (hex: string): string => hex.toLowerCase().replace(/^0+/, "");

/** Of the lists in this PEM text, the newest that the authority has signed. Throws if one is damaged. */
export function revocationsBy(authority: X509Certificate, pem: string): Revocations | undefined {
  const blocks = [...pem.matchAll(/-----BEGIN X509 CRL-----([^-]+)-----END X509 CRL-----/g)];
  const signed = blocks.map(([, base64 = ""]) => signedPart(Buffer.from(base64, "base64"), authority));
  const lists = signed.filter((part) => part !== undefined).map(listIn);
  return lists.sort((one, other) => other.thisUpdate - one.thisUpdate)[0];
}

/** Undefined if someone else has signed it. */
function signedPart(encoded: Buffer, { publicKey }: X509Certificate): Value | undefined {
  const [part, algorithm, signature] = valuesIn(valuesIn(encoded)[0]?.content);
  if (!part || !signature) throw new Error("it is damaged");
  const digest = DIGESTS[valuesIn(algorithm?.content)[0]?.content.toString("hex") ?? ""];
  if (digest === undefined) throw new Error("it is not signed with RSA PKCS #1, ECDSA or Ed25519");
  // The first byte of a string of bits counts the unused ones.
  return verify(digest, part.whole, publicKey, signature.content.subarray(1)) ? part : undefined;
}

function listIn(signed: Value): Revocations & { readonly thisUpdate: number } {
  const fields = valuesIn(signed.content);
  // After the version, if there is one, come the algorithm and the issuer. All but the first time may be missing.
  const rest = fields.slice(fields[0]?.tag === INTEGER ? 3 : 2);
  const times = rest.filter(({ tag }) => tag === UTC_TIME || tag === GENERALIZED_TIME).map(timeOf);
  const [thisUpdate = 0, nextUpdate = Number.POSITIVE_INFINITY] = times;
  const entries = valuesIn(rest.find(({ tag }) => tag === SEQUENCE)?.content);
  const serials = new Set(
    entries.map(({ content }) => plainSerial(valuesIn(content)[0]?.content.toString("hex") ?? "")),
  );
  return { thisUpdate, nextUpdate, has: ({ serialNumber }) => serials.has(plainSerial(serialNumber)) };
}

function timeOf({ tag, content }: Value): number {
  const text = content.toString("latin1");
  const century = text < "50" ? "20" : "19";
  const digits = tag === UTC_TIME ? century + text : text;
  const time = Date.parse(digits.replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)Z$/, "$1-$2-$3T$4:$5:$6Z"));
  if (Number.isNaN(time)) throw new Error("a time in it is damaged");
  return time;
}

function valuesIn(bytes: Buffer = Buffer.alloc(0)): Value[] {
  const values: Value[] = [];
  for (let start = 0; start < bytes.length; ) {
    const first = bytes[start + 1] ?? 0;
    const lengthBytes = first > 0x80 ? first - 0x80 : 0;
    const from = start + 2 + lengthBytes;
    if (lengthBytes > 4 || from > bytes.length) throw new Error("it is damaged");
    const end = from + (lengthBytes === 0 ? first : bytes.readUIntBE(start + 2, lengthBytes));
    if (end > bytes.length) throw new Error("it is cut short");
    values.push({ tag: bytes[start] ?? 0, content: bytes.subarray(from, end), whole: bytes.subarray(start, end) });
    start = end;
  }
  return values;
}
