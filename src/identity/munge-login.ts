// A person's side of logging in with MUNGE. The key is made here, and never leaves the home.

import { X509Certificate } from "node:crypto";
import type { Connection } from "../client/connection.ts";
import { request } from "../client/http.ts";
import { loginAt, saveLogin } from "../client/logins.ts";
import { type LoginReply, loginClaim } from "../contracts/login.ts";
import { newKeyPair } from "./keys.ts";
import { mungeEncode } from "./munge.ts";

const RENEW_WITHIN_MS = 30_000;

export async function logInWithMunge({ url, ca }: Connection): Promise<Connection> {
  const { publicKey, privateKey } = newKeyPair();
  const proof = await mungeEncode(loginClaim(publicKey));
  const { certificate } = await request<LoginReply>({ url, ca }, "POST", "/login", { publicKey, proof });
  return { url, ca, cert: certificate, key: privateKey };
}

/** The same login, with a new certificate from the head that issued the old one. */
export async function logInAnew(home: string, login: Connection): Promise<Connection> {
  const issuer = login.issuedBy === undefined ? undefined : loginAt(home, login.issuedBy);
  const { cert, key } = await logInWithMunge(issuer ?? login);
  return { ...login, cert, key };
}

export function expiryOf(certificate: string): number {
  return Date.parse(new X509Certificate(certificate).validTo);
}

/** A login that has all but expired is made again where MUNGE allows. Otherwise the head will say that it has expired. */
export async function renewed(home: string, login: Connection, now: number): Promise<Connection> {
  if (login.cert === undefined || expiryOf(login.cert) - now > RENEW_WITHIN_MS) return login;
  const fresh = await logInAnew(home, login).catch(() => undefined);
  if (fresh) saveLogin(home, fresh, false);
  return fresh ?? login;
}
