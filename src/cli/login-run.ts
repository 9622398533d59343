// The work of `drover login`: chooses how to prove who this is, remembers the outcome, and prints a link.

import { createPrivateKey, X509Certificate } from "node:crypto";
import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { DroverError, InputError, messageOf } from "../base/errors.ts";
import { droverHome } from "../base/home.ts";
import { readTypedFile } from "../base/text-file.ts";
import { Client } from "../client/client.ts";
import { type Connection, findConnection, parseHeadUrl, trustedAuthority } from "../client/connection.ts";
import { UnreachableError } from "../client/http.ts";
import { latestLogin, loginAt, saveLogin } from "../client/logins.ts";
import { expiryOf, logInAnew, logInWithMunge, renewed } from "../identity/munge-login.ts";
import { localTime } from "./node-text.ts";
import { type JsonOption, note, report } from "./output.ts";

export interface LoginFlags extends JsonOption {
  readonly ca?: string;
  readonly munge?: boolean;
  readonly token?: boolean;
  readonly cert?: string;
  readonly key?: string;
}

const MAX_PEM_BYTES = 1 << 20;
const HINT_AFTER_MS = 1000;

export async function login(url: string | undefined, flags: LoginFlags): Promise<void> {
  const home = droverHome();
  const fresh = url === undefined ? await logInAgain(home, flags) : await logIn(home, parseHeadUrl(url), flags);
  const client = new Client(fresh);
  const { name, role, token, expires } = await client.createLinkToken();
  if (fresh) saveLogin(home, fresh, true);
  const link = `${client.connection.publicUrl ?? client.connection.url}/login?token=${token}`;
  const until = fresh?.cert === undefined ? undefined : new Date(expiryOf(fresh.cert)).toISOString();
  if (!flags.json) {
    const certified = until === undefined ? "" : `, with a certificate until ${localTime(until)}`;
    note(`You are ${name} (${role})${certified}. This link opens the dashboard until ${localTime(expires)}:`);
  }
  report(flags, { name, role, link, expires, certificateExpires: until ?? null }, () => [link]);
}

/** Undefined where the head that commands use takes a token, which needs no renewing. */
async function logInAgain(home: string, flags: LoginFlags): Promise<Connection | undefined> {
  const current = findConnection(home);
  if (flags.munge || flags.token || flags.cert !== undefined) return await logIn(home, current.url, flags);
  return current.cert === undefined || current.token ? undefined : await logInAnew(home, current);
}

async function logIn(home: string, url: string, flags: LoginFlags): Promise<Connection> {
  const caFile = flags.ca ?? (process.env.DROVER_CA || undefined);
  const known = caFile === undefined ? loginAt(home, url)?.ca : undefined;
  const head = { url, ca: known ?? trustedAuthority(home, caFile) };
  if (flags.cert !== undefined) return await logInWithCertificate(head, flags.cert, flags.key ?? flags.cert);
  if (flags.key !== undefined) throw new InputError("--key needs --cert");
  if (flags.munge) return await logInWithMunge(head);
  // A token never comes from the command line, which other users can see.
  const isAsked = flags.token || !process.stdin.isTTY;
  const token = process.env.DROVER_TOKEN?.trim() || (isAsked ? (await readSecret("Token"))?.trim() : undefined);
  if (token) return { ...head, token };
  if (flags.token) throw new InputError("no token was given; an operator makes one with `drover token create NAME`");
  return await logInWithMunge(head).catch((error: unknown) => withoutMunge(home, head, error));
}

/** The head may be another site's that trusts the certificate in hand. Failing that, a person can still type a token. */
async function withoutMunge(home: string, head: Connection, cause: unknown): Promise<Connection> {
  if (cause instanceof UnreachableError) throw cause;
  let why = messageOf(cause);
  const { url, cert, key, issuedBy = url } = await renewed(home, latestLogin(home) ?? head, Date.now());
  if (cert !== undefined && issuedBy !== head.url) {
    try {
      await new Client({ ...head, cert, key }).whoami();
      return { ...head, cert, key, issuedBy };
    } catch (error) {
      why = messageOf(error);
    }
  }
  const advice = "An operator can make you a token with `drover token create NAME`";
  if (!process.stdin.isTTY) throw new DroverError(`${why}. ${advice}, to be given on standard input`, { cause });
  note(`${why}. ${advice}.`);
  const token = (await readSecret("Token"))?.trim();
  if (token) return { ...head, token };
  throw new InputError("no token was given");
}

/** A long-lived key is not copied: it buys a token, which ends sooner if the certificate or its mapping does. */
async function logInWithCertificate(head: Connection, certFile: string, keyFile: string): Promise<Connection> {
  const cert = readTypedFile(certFile, MAX_PEM_BYTES);
  const pem = readTypedFile(keyFile, MAX_PEM_BYTES);
  if (!pem.includes("PRIVATE KEY-----")) throw new InputError(`${keyFile}: it has no key in PEM; name one with --key`);
  const passphrase = pem.includes("ENCRYPTED") ? ((await readSecret("Passphrase")) ?? "") : undefined;
  const certificate = orRefuse(`${certFile}: it has no certificate in PEM`, () => new X509Certificate(cert));
  const key = orRefuse(`${keyFile}: the passphrase is wrong, or the key is damaged`, () =>
    createPrivateKey({ key: pem, passphrase }),
  );
  if (!certificate.checkPrivateKey(key)) throw new InputError(`${keyFile} is not the key of ${certFile}`);
  const shown = { ...head, cert, key: key.export({ type: "pkcs8", format: "pem" }).toString() };
  return { ...head, token: (await new Client(shown).createLinkToken()).token };
}

function orRefuse<T>(complaint: string, read: () => T): T {
  try {
    return read();
  } catch (cause) {
    throw new InputError(complaint, { cause });
  }
}

/** The first line of standard input that is not blank. A terminal does not show it. */
async function readSecret(prompt: string): Promise<string | undefined> {
  const terminal = Boolean(process.stdin.isTTY);
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  const lines = createInterface({ input: process.stdin, output: nowhere, terminal });
  if (terminal) process.stderr.write(`${prompt}: `);
  const hint = `Waiting for a ${prompt.toLowerCase()} on standard input; --munge reads none.`;
  const waiting = terminal ? undefined : setTimeout(() => note(hint), HINT_AFTER_MS);
  try {
    for await (const line of lines) if (terminal || line.trim() !== "") return line;
    return undefined;
  } finally {
    clearTimeout(waiting);
    lines.close();
    if (terminal) process.stderr.write("\n");
  }
}
