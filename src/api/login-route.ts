// Where the people of this site get their certificates. The request carries its own proof, from MUNGE.

import type { Clock } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { type LoginRequest, loginClaim, loginReply, loginRequest } from "../contracts/login.ts";
import type { Authority } from "../identity/authority.ts";
import { NotAdmitted } from "../identity/caller.ts";
import { mungeDecode } from "../identity/munge.ts";
import type { People } from "../identity/people.ts";
import type { UserSettings } from "../identity/settings.ts";
import { type App, HttpError } from "./app.ts";

export interface LoginDesk {
  /** Undefined where the head serves plain HTTP. */
  readonly authority: Authority | undefined;
  readonly people: People;
  readonly settings: () => UserSettings;
  readonly clock: Clock;
  readonly log: Log;
}

const MAX_LOGINS_AT_ONCE = 16;

export function loginRoute(api: App, desk: LoginDesk): void {
  let underWay = 0;
  let refusals = 0;
  const schema = { summary: "Get a user's certificate with MUNGE", body: loginRequest, response: { 200: loginReply } };
  api.post("/login", { config: { role: "anyone" }, schema, bodyLimit: 8192 }, async ({ body, ip }) => {
    if (underWay >= MAX_LOGINS_AT_ONCE) throw new HttpError(429, "many people are logging in; try again");
    underWay += 1;
    try {
      return { certificate: await certify(desk, body, ip) };
    } catch (error) {
      const isLogged = error instanceof NotAdmitted && (++refusals <= 100 || refusals % 100 === 0);
      if (isLogged) desk.log.warn(`${ip} may not log in: ${error.message}`);
      throw error;
    } finally {
      underWay -= 1;
    }
  });
}

async function certify(desk: LoginDesk, { publicKey, proof }: LoginRequest, from: string): Promise<string> {
  const { authority, people, clock, log } = desk;
  const { login, lifetime } = desk.settings();
  if (login === "off") throw new NotAdmitted("logging in with MUNGE is off at this head");
  if (!authority) throw new NotAdmitted("this head serves plain HTTP, and so takes no certificates");
  const { uid, payload } = await mungeDecode(proof).catch((error: unknown) => {
    throw new NotAdmitted(`this head does not accept the MUNGE credential: ${messageOf(error)}`, "proof");
  });
  if (payload !== loginClaim(publicKey)) {
    throw new NotAdmitted("the MUNGE credential was made for something else", "proof");
  }
  const name = await people.admit(uid);
  const certificate = await authority
    .issue({ kind: "user", name, lifetimeMs: lifetime }, publicKey, clock.now())
    .catch(() => {
      throw new HttpError(400, "the public key is not a P-256 key in PEM");
    });
  log.info(`${name} has logged in with MUNGE from ${from}`);
  return certificate;
}
