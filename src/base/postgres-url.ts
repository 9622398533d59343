// Reads a PostgreSQL URL as libpq does. No error repeats any part of it that could be the password.

import { InputError } from "./errors.ts";

const SSL_MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];
const KEYWORDS = [
  "host",
  "port",
  "dbname",
  "user",
  "password",
  "sslmode",
  "sslrootcert",
  "sslcert",
  "sslkey",
  "connect_timeout",
  "options",
] as const;
type Keyword = (typeof KEYWORDS)[number];

/** By libpq's keywords. */
export type PostgresAddress = Readonly<Partial<Record<Keyword, string>>>;

const SCHEME = /^postgres(?:ql)?:\/\//i;
const AFTER_SCHEME =
  /^(?:(?<user>[^:@/]*)(?::(?<password>[^@/]*))?@)?(?:\[(?<ipv6>[^\]]*)\]|(?<host>[^:@/?]*))(?::(?<port>\d*))?(?:\/(?<dbname>[^?@]*))?(?:\?(?<query>.*))?$/;
const MAX_PORT = 65_535;

export function isPostgresUrl(text: string): boolean {
  return SCHEME.test(text);
}

export function parsePostgresUrl(url: string): PostgresAddress {
  const parts = isPostgresUrl(url) ? AFTER_SCHEME.exec(url.replace(SCHEME, ""))?.groups : undefined;
  if (!parts) {
    throw new InputError("expected postgres://USER@HOST:PORT/DATABASE; in a password write @ as %40 and / as %2F");
  }
  const { query = "", ipv6, host, ...others } = parts;
  const parameters = query.split("&").filter((parameter) => parameter !== "");
  const given = [...Object.entries({ ...others, host: ipv6 ?? host }), ...parameters.map(nameAndValue)];
  const address: Partial<Record<Keyword, string>> = {};
  for (const [name, value] of given) {
    const keyword = KEYWORDS.find((known) => known === name.toLowerCase());
    if (!keyword) throw new InputError(`the URL has an unknown parameter; these are known: ${KEYWORDS.join(", ")}`);
    if (value) address[keyword] = decoded(keyword, value);
  }
  refuseBadValues(address);
  return address;
}

export function describeAddress({ user, host = "", port, dbname = "" }: PostgresAddress): string {
  const who = user === undefined ? "" : `${user}@`;
  if (host.startsWith("/")) return `postgres://${who}/${dbname}?host=${host}${port ? `&port=${port}` : ""}`;
  return `postgres://${who}${host.includes(":") ? `[${host}]` : host}${port ? `:${port}` : ""}/${dbname}`;
}

function nameAndValue(parameter: string): [string, string] {
  const [name = "", ...value] = parameter.split("=");
  return [name, value.join("=")];
}

function decoded(keyword: Keyword, value: string): string {
  try {
    return decodeURIComponent(value);
  } catch {
    throw new InputError(`the URL's ${keyword} has a stray %; write it as %25`);
  }
}

function refuseBadValues({ host, port, sslmode, connect_timeout: timeout }: PostgresAddress): void {
  if (host?.includes(",")) throw new InputError("the URL may name only one host");
  if (port !== undefined && !(/^[1-9]\d*$/.test(port) && Number(port) <= MAX_PORT)) {
    throw new InputError(`the URL's port must be from 1 to ${MAX_PORT}`);
  }
  if (sslmode !== undefined && !SSL_MODES.includes(sslmode)) {
    throw new InputError(`the URL's sslmode must be one of ${SSL_MODES.join(", ")}`);
  }
  if (timeout !== undefined && !/^\d{1,5}$/.test(timeout)) {
    throw new InputError("the URL's connect_timeout must be a number of seconds");
  }
}
