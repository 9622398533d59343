// Reads GOCDB: saved answers from files, or its programmatic interface page by page. It gives all or nothing.

import { createSecureContext } from "node:tls";
import type { Clock } from "../../base/clock.ts";
import { DroverError, InputError, messageOf } from "../../base/errors.ts";
import { type HttpRequest, httpRequest } from "../../base/http-request.ts";
import { loadTypedFile } from "../../base/text-file.ts";
import { formatDuration } from "../../base/units.ts";
import { type GocdbListing, ListingBuilder } from "./gocdb-listing.ts";
import type { GocdbSettings } from "./settings.ts";

const MAX_ANSWER_BYTES = 32 << 20;
const MAX_PEM_BYTES = 4 << 20;
const MAX_PAGES = 200;

export async function readGocdb(settings: GocdbSettings, clock: Clock, signal?: AbortSignal): Promise<GocdbListing> {
  const builder = new ListingBuilder(settings);
  if (settings.url === undefined) await readFiles(settings.file ?? [], builder);
  else await readServer(settings.url, settings, builder, clock, signal);
  return builder.finish();
}

/** For people to read: without a query or a password. */
export function nameOfGocdb({ url, file = [] }: GocdbSettings): string {
  if (url === undefined) return file.join(", ");
  const { origin, pathname } = new URL(url);
  return `${origin}${pathname}`;
}

async function readFiles(paths: readonly string[], builder: ListingBuilder): Promise<void> {
  for (const path of paths) {
    const page = builder.add(await loadTypedFile(path, MAX_ANSWER_BYTES), path);
    if (page.full && path === paths.at(-1)) builder.warn(`${path} is a full page; name the pages after it too`);
  }
}

async function readServer(
  address: string,
  settings: GocdbSettings,
  builder: ListingBuilder,
  clock: Clock,
  signal: AbortSignal | undefined,
): Promise<void> {
  const tls = await credentialsOf(settings);
  const deadline = clock.monotonic() + settings.timeout;
  for (const url of queriesOf(address, settings, clock.now())) {
    const query = `${url.host} (${url.searchParams.get("method")})`;
    const cursors = new Set<string>();
    for (let cursor: string | undefined = "0"; cursor !== undefined; ) {
      if (cursor === "") throw new DroverError(`${query}: the link to the next page has no next_cursor`);
      if (cursors.has(cursor)) throw new DroverError(`${query}: the pages go in a circle, at cursor ${cursor}`);
      if (cursors.add(cursor).size > MAX_PAGES) throw new DroverError(`${query}: more than ${MAX_PAGES} pages`);
      const timeoutMs = Math.round(deadline - clock.monotonic());
      if (timeoutMs <= 0) throw new DroverError(`${query}: not read within ${formatDuration(settings.timeout)}`);
      url.searchParams.set("next_cursor", cursor);
      const xml = await fetchPage({ url, timeoutMs, signal, maxBytes: MAX_ANSWER_BYTES, ...tls }, query);
      const page = builder.add(xml, `${query} page ${cursors.size}`);
      cursor = page.records === 0 ? undefined : page.nextCursor;
    }
  }
}

async function fetchPage(request: HttpRequest, query: string): Promise<string> {
  const { status, body } = await httpRequest(request);
  if (status === 200) return body;
  let hint = "";
  if (status >= 300 && status < 400) hint = "; redirects are not followed, so give the final address as url";
  if (status === 401 || status === 403) hint = "; it may want a certificate that it knows, in cert_file";
  throw new DroverError(`${query}: HTTP status ${status}${hint}`);
}

function queriesOf(address: string, { service_type, scope }: GocdbSettings, now: number): URL[] {
  const query = (base: string | URL, parameters: Record<string, string>): URL => {
    const url = new URL(base);
    const scopes = scope ? { scope: scope.join(","), scope_match: "any" } : {};
    for (const [name, value] of Object.entries({ ...parameters, ...scopes })) url.searchParams.set(name, value);
    return url;
  };
  // A filter in the address, such as roc=, is for services: get_downtime refuses what it does not know.
  const bare = new URL(address);
  const typedScope = [...bare.searchParams].filter(([name]) => name === "scope" || name === "scope_match");
  bare.search = new URLSearchParams(typedScope).toString();
  const today = new Date(now);
  const lastMonth = new Date(Date.UTC(today.getUTCFullYear(), today.getUTCMonth() - 1)).toJSON().slice(0, 10);
  return [
    ...service_type.map((type) => query(address, { method: "get_service_endpoint", service_type: type })),
    query(bare, { method: "get_downtime", windowstart: lastMonth }),
  ];
}

/** Read each time, so that a renewed certificate needs no reload. One file may hold it with its key. */
async function credentialsOf(settings: GocdbSettings): Promise<Pick<HttpRequest, "ca" | "cert" | "key">> {
  const { ca_file, cert_file, key_file = cert_file } = settings;
  const load = (path: string | undefined) => (path === undefined ? undefined : loadTypedFile(path, MAX_PEM_BYTES));
  const credentials = { ca: await load(ca_file), cert: await load(cert_file), key: await load(key_file) };
  try {
    createSecureContext(credentials);
  } catch (cause) {
    const files = [...new Set([cert_file, key_file])].join(" and ");
    const wanted = "expected a certificate and its key, in PEM and without a pass phrase";
    throw new InputError(`${files}: ${wanted} (${messageOf(cause)})`, { cause });
  }
  return credentials;
}
