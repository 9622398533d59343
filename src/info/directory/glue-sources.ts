// Reads a site from the GLUE that it publishes, in an LDAP server or an LDIF file.

import { createHash } from "node:crypto";
import { EqualityFilter, OrFilter } from "ldapts";
import type { Clock } from "../../base/clock.ts";
import { DroverError, InputError, messageOf } from "../../base/errors.ts";
import { loadTypedFile } from "../../base/text-file.ts";
import type { SiteEntry } from "../../contracts/site-list.ts";
import { adsOfEntries, type PublishedSite } from "../glue/ads.ts";
import { GLUE1_BASE } from "../glue/glue1.ts";
import { GLUE2_BASE } from "../glue/glue2.ts";
import { LdapConnection, readAuthority } from "../ldap/connection.ts";
import { GLUE1_ROOT, GLUE1_TOP, GLUE2_ROOT, GLUE2_TOP } from "../ldap/layout.ts";
import { childDn, type Entry, hasClass } from "../ldif/entry.ts";
import { MAX_LDIF_BYTES, parseLdif } from "../ldif/read.ts";
import { refuseIfCut } from "./ldif-ending.ts";
import type { SiteReading, SiteSource } from "./source.ts";

/** Those that `adsOfEntries` looks at. A site's storage and its single jobs can be many times more. */
const CLASSES = [
  "GlueSite",
  "GlueServiceData",
  "GlueCluster",
  "GlueSubCluster",
  "GlueCE",
  "GLUE2Location",
  "GLUE2ComputingService",
  "GLUE2ComputingEndpoint",
  "GLUE2ComputingManager",
  "GLUE2ComputingShare",
  "GLUE2ExecutionEnvironment",
  "GLUE2ApplicationEnvironment",
  "GLUE2Benchmark",
  "GLUE2MappingPolicy",
];
/** GLUE's times are by the other site's clock. */
const CLOCK_SKEW_MS = 60_000;

export function ldapSource(site: SiteEntry & { readonly ldap: string }, clock: Clock): SiteSource {
  const { protocol, host, pathname } = new URL(site.ldap);
  const url = `${protocol}//${host}`;
  const filter = new OrFilter({
    filters: CLASSES.map((value) => new EqualityFilter({ attribute: "objectClass", value })),
  });
  return {
    name: site.name,
    kind: "ldap",
    address: site.ldap,
    async read({ timeoutMs, signal }) {
      const given = decodeURIComponent(pathname.slice(1));
      const connection = new LdapConnection({ url, ca: readAuthority(site.ca_file), timeoutMs });
      signal.addEventListener("abort", () => connection.close());
      try {
        let queueless: SiteReading | undefined;
        for (const base of given ? [given] : usualBases(site.name)) {
          const entries = await connection.search(base, "sub", filter);
          if (entries.length === 0) continue;
          const reading = readingOf(siteIn(site.name, entries), clock);
          if (reading.ads.length > 0) return reading;
          queueless ??= reading;
        }
        if (queueless) return queueless;
        throw new DroverError(`it has no GLUE entries under ${given || `${GLUE1_ROOT} or ${GLUE2_ROOT}`}`);
      } catch (cause) {
        throw new DroverError(`${url}: ${messageOf(cause)}`, { cause });
      } finally {
        connection.close();
      }
    },
  };
}

/** Those with the site's name come first, since the server may have a whole grid. */
function usualBases(name: string): string[] {
  return [
    ...[GLUE1_ROOT, GLUE1_TOP].map((parent) => childDn("Mds-Vo-name", name, parent)),
    ...[GLUE2_ROOT, GLUE2_TOP].map((parent) => childDn("GLUE2DomainID", name, parent)),
    GLUE1_BASE,
    GLUE2_BASE,
    GLUE1_ROOT,
    GLUE2_ROOT,
  ];
}

export function ldifSource(name: string, path: string, clock: Clock): SiteSource {
  let last: { readonly digest: string; readonly lines: number; readonly site: PublishedSite } | undefined;
  return {
    name,
    kind: "ldif",
    address: path,
    async read() {
      const text = await loadTypedFile(path, MAX_LDIF_BYTES);
      // A whole grid takes seconds to parse.
      const digest = createHash("sha256").update(text).digest("hex");
      if (digest === last?.digest) return readingOf(last.site, clock);
      const all = parseLdif(text, path);
      const filled = text.split("\n").filter((line) => line.trim() !== "").length;
      refuseIfCut({ path, text, entries: all, hasShrunk: filled < (last?.lines ?? 0) });
      const entries = all.filter((entry) => CLASSES.some((wanted) => hasClass(entry, wanted)));
      if (entries.length === 0) throw new InputError(`${path}: it has no GLUE entries of a site or its queues`);
      last = { digest, lines: filled, site: siteIn(name, entries) };
      return readingOf(last.site, clock);
    },
  };
}

function siteIn(name: string, entries: readonly Entry[]): PublishedSite {
  const site = adsOfEntries(name, entries);
  const sites = entries.filter((entry) => hasClass(entry, "GlueSite")).length;
  if (sites > 1) site.warnings.push(`it describes ${sites} sites, which count as one here`);
  return site;
}

function readingOf({ lifetime, ...site }: PublishedSite, clock: Clock): SiteReading {
  const expiresAt = lifetime && lifetime.createdAt + lifetime.validSeconds * 1000 + CLOCK_SKEW_MS;
  return { ...site, validForMs: expiresAt === null ? undefined : expiresAt - clock.now() };
}
