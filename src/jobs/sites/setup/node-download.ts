// Fetches an official build of Node.js on the user's side, and checks it against the sums that are published with it.

import { DroverError, InputError, messageOf } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";
import { formatDuration } from "../../../base/units.ts";
import { nodeInArchive, publishedSums } from "./node-archive.ts";
import { compareVersions } from "./node-fit.ts";
import type { KeptNode, NodeShelf } from "./node-shelf.ts";
import type { Machine } from "./probe.ts";

export const OFFICIAL_MIRROR = "https://nodejs.org/dist";
const RELEASES = "latest-v22.x";
const OLDEST_GLIBC = "2.28";
const SILENCE_MS = 30_000;
const MAX_SUMS_BYTES = 1 << 20;
const MAX_REDIRECTS = 5;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

export interface Download {
  readonly mirror: string;
  readonly signal?: AbortSignal;
  onBytes?(name: string, bytes: number, totalBytes: number): void;
}

/** The sums come the same way as the build, so over plain HTTP they would prove nothing. */
export function safeAddress(address: string, base?: URL): URL {
  const url = URL.canParse(address, base?.href) ? new URL(address, base) : undefined;
  if (url?.username || url?.password) throw new InputError("the address of a mirror cannot hold a password");
  if (url?.protocol === "https:" || (url?.protocol === "http:" && LOOPBACK.test(url.hostname))) return url;
  throw new InputError(`Node.js is fetched only over https, or from this machine; not from ${oneLine(address, 200)}`);
}

export async function fetchOfficialNode(site: Machine, shelf: NodeShelf, download: Download): Promise<KeptNode> {
  const platform = `${site.system.toLowerCase()}-${site.processor}`;
  if (site.system === "Linux" && (site.glibc === null || compareVersions(site.glibc, OLDEST_GLIBC) < 0)) {
    const has = site.glibc ?? "another C library";
    throw new DroverError(`official builds need glibc ${OLDEST_GLIBC}, and the site has ${has}`);
  }
  const folder = safeAddress(`${download.mirror.replace(/\/+$/, "")}/${RELEASES}/`);
  const sums = publishedSums(await textAt(new URL("SHASUMS256.txt", folder), download));
  const name = [...sums.keys()].find((file) => /^node-v[\d.]+-(.+)\.tar\.gz$/.exec(file)?.[1] === platform);
  if (name === undefined) throw new DroverError(`${folder}SHASUMS256.txt lists no build for ${platform}`);

  const onBytes = (bytes: number, totalBytes: number): void => download.onBytes?.(name, bytes, totalBytes);
  return await shelf.receive(bytesAt(new URL(name, folder), download.signal, onBytes), (archive) => {
    if (archive.sha256 !== sums.get(name)) {
      throw new DroverError(`${name} from ${folder.host} does not have the checksum that SHASUMS256.txt gives`);
    }
    return shelf.receive(nodeInArchive(archive.path), (node) => shelf.keep(node));
  });
}

async function textAt(url: URL, { signal }: Download): Promise<string> {
  let text = "";
  for await (const chunk of bytesAt(url, signal)) {
    text += Buffer.from(chunk).toString("latin1");
    if (text.length > MAX_SUMS_BYTES) throw new DroverError(`${url} is larger than the limit of 1 MiB`);
  }
  return text;
}

async function* bytesAt(
  url: URL,
  signal: AbortSignal | undefined,
  onBytes?: (bytes: number, totalBytes: number) => void,
): AsyncGenerator<Uint8Array> {
  const stop = new AbortController();
  const silent = new Error(`no answer within ${formatDuration(SILENCE_MS)}`);
  const silence = setTimeout(() => stop.abort(silent), SILENCE_MS);
  try {
    const response = await follow(url, AbortSignal.any(signal ? [signal, stop.signal] : [stop.signal]));
    if (!response.ok) throw new Error(`the answer is ${response.status} ${oneLine(response.statusText, 80)}`);
    let bytes = 0;
    for await (const chunk of response.body ?? []) {
      silence.refresh();
      bytes += chunk.length;
      onBytes?.(bytes, Number(response.headers.get("content-length") ?? bytes));
      yield chunk;
    }
  } catch (error) {
    // fetch says only "fetch failed".
    const cause = error instanceof TypeError && error.cause ? error.cause : error;
    throw new DroverError(`${url}: ${messageOf(cause) || "it cannot be reached"}`, { cause });
  } finally {
    clearTimeout(silence);
    stop.abort();
  }
}

async function follow(first: URL, signal: AbortSignal): Promise<Response> {
  let url = first;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const response = await fetch(url, { signal, redirect: "manual", headers: { "accept-encoding": "identity" } });
    const location = response.headers.get("location");
    if (response.ok || location === null) return response;
    url = safeAddress(location, url);
  }
  throw new Error(`it redirects more than ${MAX_REDIRECTS} times`);
}
