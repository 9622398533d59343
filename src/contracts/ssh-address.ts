// The `ssh` key of a site, and how a site that waits for a login is told from one that is down.

export interface SshAddress {
  /** A name, an address, or an alias from the user's ssh configuration. */
  readonly host: string;
  readonly user?: string;
  readonly port?: number;
}

export const SSH_ADDRESS_FORMS = "HOST, USER@HOST or ssh://USER@HOST:PORT";

/** What ssh puts into a ProxyCommand must mean nothing to a shell, and no part may look like an option. */
const ADDRESS =
  /^(?:ssh:\/\/)?(?:(\w[\w.+@-]{0,254})@)?(?:(\w[\w.+-]{0,254})|\[([\da-f:.]{2,45})\])(?::(\d{1,5}))?\/?$/i;

export function parseSshAddress(typed: string): SshAddress | undefined {
  const [, user, name, ipv6, digits] = ADDRESS.exec(typed) ?? [];
  const host = name ?? ipv6;
  const port = digits === undefined ? undefined : Number(digits);
  if (host === undefined || port === 0 || (port ?? 0) > 65_535) return undefined;
  return { host, user, port };
}

export const LOGIN_NEEDED = "login needed";

/** For a site's `error`, and a job's `reason`. */
export function saysLoginNeeded(text: string | null): boolean {
  return text?.includes(`${LOGIN_NEEDED}: run drover site connect `) ?? false;
}
