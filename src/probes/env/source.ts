// Where the env probe reads what is published.

import { InputError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { LDAP_URL } from "../../contracts/site-list.ts";
import type { QueueAd } from "../../info/glue/queue-ad.ts";
import type { LdapSettings } from "../../info/ldap/settings.ts";
import type { GlueVersion } from "./queues.ts";

export interface ReadLimit {
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
}

export interface LdapSource {
  readonly kind: "ldap";
  /** It may name a base. */
  readonly url: string;
  readonly caFile?: string;
}

/** A site that is known without GLUE's entries: this one, another head's, or one that is reached directly. */
export interface AdSource {
  readonly kind: "ads";
  readonly address: string;
  /** Names by which all of it is known, whatever host its ads have. */
  readonly hosts?: readonly string[];
  read(limit: ReadLimit): Promise<{ readonly ads: readonly QueueAd[] }>;
}

export type EnvSource = LdapSource | AdSource | { readonly kind: "ldif"; readonly path: string };

const BDII_PORT = 2170;

export function addressOf(source: EnvSource): string {
  if (source.kind === "ldap") return source.url;
  if (source.kind === "ads") return source.address;
  return source.path === "-" ? "standard input" : source.path;
}

/** Of a URL, or of HOST[:PORT] as LCG_GFAL_INFOSYS has it. */
export function ldapUrlOf(typed: string): string {
  const text = typed.trim();
  const url = text.includes("://") ? text : `ldap://${/:\d+$/.test(text) ? text : `${text}:${BDII_PORT}`}`;
  if (LDAP_URL.test(url) && URL.canParse(url)) return url;
  const shown = oneLine(text.replace(/[^/]*@/, "...@"), 100);
  throw new InputError(`"${shown}" is no address such as ldap://bdii.example.org:2170 or ldap://HOST:PORT/BASE`);
}

/** The resource BDII, which by custom runs on the service's own host. */
export function bdiiOn(host: string): LdapSource {
  return { kind: "ldap", url: ldapUrlOf(host.includes(":") ? `[${host}]` : host) };
}

/** The server that this site's head keeps up to date, read as anyone else would read it. */
export function ownLdap(settings: LdapSettings, glue?: GlueVersion): LdapSource {
  if (settings.kind === "own") {
    const { host, port } = settings.listen;
    const reachable = host === "0.0.0.0" ? "127.0.0.1" : host.replace(/^::$/, "::1");
    return { kind: "ldap", url: `ldap://${reachable.includes(":") ? `[${reachable}]` : reachable}:${port}` };
  }
  const { url, glue1_base, glue2_base, ca_file } = settings;
  const base = glue === "2" || glue1_base === null ? glue2_base : glue1_base;
  return { kind: "ldap", url: `${url.replace(/\/$/, "")}${base ? `/${encodeURI(base)}` : ""}`, caFile: ca_file };
}
