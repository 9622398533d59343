// How a client finds its head: DROVER_URL and DROVER_TOKEN, else the head that runs in this home, else the last login,
// else the demo.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DroverError, InputError, messageOf } from "../base/errors.ts";
import { readFileIfPresent, writeFileAtomic } from "../base/files.ts";

export interface Connection {
  readonly url: string;
  /** For links, where `url` is good on this machine only. */
  readonly publicUrl?: string;
  readonly token?: string;
  /** The authority to trust, in PEM. Default: the system's. */
  readonly ca?: string;
  /** The certificate to show, and its key, in PEM. A token counts before it. */
  readonly cert?: string;
  readonly key?: string;
  /** The head that has issued the certificate, and renews it, if that is another. */
  readonly issuedBy?: string;
}

export class NoHeadError extends DroverError {}

/** Written by a running head, for its own account. */
export const localConnectionPath = (home: string): string => join(home, "client.json");
export const loginPath = (home: string): string => join(home, "login.json");
/** The home of `drover demo`, while it runs. */
export const demoHome = (home: string): string => join(home, "simulated-head");

export function saveConnection(path: string, connection: Connection): void {
  writeFileAtomic(path, `${JSON.stringify(connection, null, 2)}\n`);
}

export function findConnection(home: string): Connection {
  const { DROVER_URL: url, DROVER_TOKEN: token, DROVER_CA: caFile } = process.env;
  if (url) return { url: parseHeadUrl(url), token: token?.trim(), ca: trustedAuthority(home, caFile) };
  const saved =
    readConnection(localConnectionPath(home)) ??
    readConnection(loginPath(home)) ??
    readConnection(localConnectionPath(demoHome(home)));
  if (saved) return { ...saved, token: token?.trim() || saved.token };
  throw new NoHeadError(
    `no head is running in ${home}; start one with \`drover up\` or \`drover head\`. If it runs under another account or on another machine, use \`drover login URL\``,
  );
}

export function parseHeadUrl(typed: string): string {
  const url = URL.canParse(typed) ? new URL(typed) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return url.origin;
  throw new InputError(`"${typed}" is not a head's address, such as https://head.example.org:7420`);
}

/** The file that was named, else the authority of the head or node whose home this is. */
export function trustedAuthority(home: string, caFile: string | undefined): string | undefined {
  try {
    return readFileSync(caFile || join(home, "pki", "ca.pem"), "utf8");
  } catch (cause) {
    if (!caFile) return undefined;
    throw new InputError(`the certificate ${caFile} cannot be read: ${messageOf(cause)}`, { cause });
  }
}

export function readConnection(path: string): Connection | undefined {
  try {
    const text = readFileIfPresent(path);
    return text === undefined ? undefined : JSON.parse(text);
  } catch (cause) {
    const fix = "run this as the head's user, or use `drover login`";
    throw new DroverError(`${path} cannot be read (${messageOf(cause)}); ${fix}`, { cause });
  }
}
