// How one head reaches another.

import { readSecretFile } from "../base/secret.ts";
import type { SiteEntry } from "../contracts/site-list.ts";
import { type Connection, parseHeadUrl, trustedAuthority } from "./connection.ts";

/** Reads the site's files anew, so that a changed token needs no reload. Throws if one cannot be read. */
export function peerConnection(home: string, site: SiteEntry & { readonly url: string }): Connection {
  return {
    url: parseHeadUrl(site.url),
    ca: trustedAuthority(home, site.ca_file),
    token: site.token_file === undefined ? undefined : readSecretFile(site.token_file),
  };
}
