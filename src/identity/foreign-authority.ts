// An entry of `users.authorities`, as its files stood when it was read: its issuers, and the people that it maps.

import { X509Certificate } from "node:crypto";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, InputError, messageOf } from "../base/errors.ts";
import { FILE_CAUSES, loadTypedFile } from "../base/text-file.ts";
import { type GridMap, MAX_MAPFILE_BYTES, type Mapping, parseGridMap } from "./grid-mapfile.ts";
import { Issuer, type IssuerFiles, isSignedBy } from "./issuer.ts";
import type { AuthorityEntry } from "./settings.ts";
import { comparable, parseSubject } from "./subjects.ts";

const MAX_CA_BYTES = 4 << 20;
const MAX_CHAIN = 8;
const CA_IN_FOLDER = /\.(\d+|pem|crt)$/;

export class ForeignAuthority {
  private readonly typedSubjects = new Map<string, string>();

  private constructor(
    readonly entry: AuthorityEntry,
    readonly issuers: readonly Issuer[],
    readonly gridMap: GridMap,
    /** Files and lines that were passed over, each with its place. */
    readonly faults: readonly string[],
  ) {
    for (const [typed, account] of Object.entries(entry.map ?? {})) {
      const subject = parseSubject(typed);
      if (subject !== undefined) this.typedSubjects.set(comparable(subject), account);
    }
  }

  /** Rejects if it has no certificate, or its grid-mapfile cannot be read. */
  static async load(entry: AuthorityEntry): Promise<ForeignAuthority> {
    const { ca_file: file = "", ca_dir: folder, crl_file: crl, grid_mapfile: mapfile } = entry;
    const faults: string[] = [];
    const issuers =
      folder === undefined
        ? await issuersIn(file, { crl, signingPolicy: undefined })
        : await issuersInFolder(folder, crl, faults);
    const mapText = mapfile === undefined ? "" : await loadTypedFile(mapfile, MAX_MAPFILE_BYTES);
    const gridMap = parseGridMap(mapfile ?? "", mapText);
    return new ForeignAuthority(entry, issuers, gridMap, [...faults, ...gridMap.faults]);
  }

  /** It changes when any of the entry's files does. */
  static async stamp(entry: AuthorityEntry): Promise<string> {
    const { ca_file, ca_dir: folder, crl_file, grid_mapfile } = entry;
    const inFolder = folder === undefined ? [] : await readdir(folder).catch(() => []);
    const paths = [ca_file, crl_file, grid_mapfile, ...inFolder.map((name) => join(folder ?? "", name))];
    const stamps = paths.map(async (path) => {
      const status = path === undefined ? undefined : await stat(path).catch(() => undefined);
      return [path, status?.ino, status?.size, status?.ctimeMs];
    });
    return JSON.stringify([entry, await Promise.all(stamps)]);
  }

  /** By its signature. The chain that a caller sends along proves nothing, and is never looked at. */
  issuerOf(certificate: X509Certificate, now: number): Issuer | undefined {
    const signers = this.issuers.filter((issuer) => isSignedBy(certificate, issuer.certificate));
    // An authority may have been certified again, with the same key.
    return signers.find((issuer) => Date.parse(issuer.certificate.validTo) >= now) ?? signers[0];
  }

  /** Why a certificate that one of its issuers has signed does not count, up to the root. */
  async objectionTo(certificate: X509Certificate, now: number): Promise<string | undefined> {
    let signed = certificate;
    for (let depth = 0; depth < MAX_CHAIN; depth += 1) {
      const issuer = this.issuerOf(signed, now);
      if (issuer === undefined) return `the root of the authority ${this.entry.name} is missing at this head`;
      const objection = await issuer.objectionTo(signed, now);
      if (objection !== undefined || isSignedBy(issuer.certificate, issuer.certificate)) return objection;
      signed = issuer.certificate;
    }
    return `the certificate has more than ${MAX_CHAIN} authorities above it`;
  }

  /** `user` is the name in another Drover site's certificate. */
  mappingOf(subject: string, user: string | undefined): Mapping | undefined {
    const { map = {} } = this.entry;
    const named = user !== undefined && Object.hasOwn(map, user) ? map[user] : undefined;
    const account = named ?? this.typedSubjects.get(comparable(subject));
    return account === undefined ? this.gridMap.people.get(comparable(subject)) : { account };
  }
}

async function issuersIn(path: string, files: IssuerFiles): Promise<Issuer[]> {
  const text = await loadTypedFile(path, MAX_CA_BYTES);
  const blocks = text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
  if (!blocks) throw new InputError(`${path}: it has no certificate in PEM`);
  return blocks.map((block) => {
    const certificate = certificateIn(path, block);
    if (certificate.ca) return new Issuer(certificate, files);
    throw new InputError(`${path}: this is not an authority's certificate; of a Drover site, name its pki/ca.pem`);
  });
}

function certificateIn(path: string, pem: string): X509Certificate {
  try {
    return new X509Certificate(pem.replace(/^[ \t]+/gm, ""));
  } catch (cause) {
    throw new InputError(`${path}: a certificate in it is damaged`, { cause });
  }
}

/** HASH.0 has its revocations in HASH.r0, and its policy in HASH.signing_policy. */
async function issuersInFolder(folder: string, crlFile: string | undefined, faults: string[]): Promise<Issuer[]> {
  const names = await readdir(folder).catch((cause: unknown) => {
    throw new InputError(`${folder}: ${FILE_CAUSES[codeOf(cause) ?? ""] ?? messageOf(cause)}`, { cause });
  });
  const present = new Set(names);
  const pathOf = (name: string): string | undefined => (present.has(name) ? join(folder, name) : undefined);
  const found = new Map<string, Issuer>();
  for (const name of names.filter((one) => CA_IN_FOLDER.test(one)).sort()) {
    const crl = pathOf(name.replace(/\.(\d+)$|\.\w+$/, (_, number = "0") => `.r${number}`));
    const signingPolicy = pathOf(name.replace(CA_IN_FOLDER, ".signing_policy"));
    try {
      for (const { certificate } of await issuersIn(join(folder, name), { crl, signingPolicy })) {
        // One authority is there under several names, and only some of those have its other files.
        const known = found.get(certificate.fingerprint256)?.files;
        const files = { crl: crl ?? known?.crl ?? crlFile, signingPolicy: signingPolicy ?? known?.signingPolicy };
        found.set(certificate.fingerprint256, new Issuer(certificate, files));
      }
    } catch (error) {
      faults.push(messageOf(error));
    }
  }
  if (found.size === 0) throw new InputError(`${folder}: it has no authority's certificate, as HASH.0 or NAME.pem`);
  return [...found.values()];
}
