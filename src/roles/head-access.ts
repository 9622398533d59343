// Puts together what decides whom a head admits, and keeps it up with the configuration and the authorities' files.

import type { Server } from "node:https";
import type { App } from "../api/app.ts";
import { loginRoute } from "../api/login-route.ts";
import { onBoundaries } from "../base/clock.ts";
import type { TlsCredentials } from "../bus/nats/link.ts";
import { findAccount, firstUserId, remembering } from "../identity/accounts.ts";
import { Authority } from "../identity/authority.ts";
import { People } from "../identity/people.ts";
import { pkiFiles } from "../identity/pki-files.ts";
import { DEFAULT_USERS, type UserSettings } from "../identity/settings.ts";
import { TrustList } from "../identity/trust-list.ts";
import type { DaemonContext } from "./daemon.ts";
import type { HeadModules } from "./head-modules.ts";

export interface HeadAccess {
  readonly people: People;
  /** Serves logins, and has the server take the certificates of the authorities in force. */
  routes(api: App): void;
}

const REREAD_MS = 10_000;

export async function openAccess(
  { home, clock, log, closers }: Pick<DaemonContext, "home" | "clock" | "log" | "closers">,
  head: Pick<HeadModules, "config" | "onReconfigure">,
  tls: TlsCredentials | undefined,
): Promise<HeadAccess> {
  const settings = (): UserSettings => head.config().users ?? DEFAULT_USERS;
  const trust = new TrustList(() => settings().authorities ?? [], log);
  await trust.refresh();
  head.onReconfigure(() => void trust.refresh());
  const rereading = onBoundaries(clock, REREAD_MS, () => void trust.refresh());
  closers.add(() => rereading.cancel());

  const people = new People({
    ca: tls?.ca,
    settings,
    authorities: () => trust.authorities(),
    findAccount: remembering(findAccount, clock),
    firstUserId: firstUserId(),
    clock,
  });
  const authority = tls && (await Authority.load(pkiFiles(home, "head")));
  return {
    people,
    routes(api) {
      loginRoute(api, { authority, people, settings, clock, log });
      if (!tls) return;
      const apply = (): void =>
        (api.server as Server).setSecureContext({ ...tls, ca: [tls.ca, ...trust.certificates()] });
      apply();
      trust.onChange(apply);
    },
  };
}
