// Puts a copy of Node.js at a site with sh alone. It appears under its name only once its checksum is right there.

import { createReadStream } from "node:fs";
import { posix } from "node:path";
import { pipeline } from "node:stream";
import { createGzip } from "node:zlib";
import { DroverError } from "../../../base/errors.ts";
import { SiteUnreachable } from "../job-site.ts";
import type { KeptNode } from "./node-shelf.ts";
import type { Answers, SiteShell } from "./site-shell.ts";

const OLDEST_NODE = 20;

const SHARED = `
refuse() { say refusal "$1"; exit; }
sum_of() {
  if has sha256sum; then sha256sum; elif has shasum; then shasum -a 256; else openssl dgst -sha256; fi <"$1" |
    grep -q "$sum"
}
is_own() { [ -n "$(find "$1" -prune -type d -user "$(id -u)" 2>/dev/null)" ]; }
`;

const PREPARE = `${SHARED}
has sha256sum || has shasum || has openssl || refuse "the site has none of sha256sum, shasum and openssl"
why=$(umask 077 && mkdir -p "$folder" 2>&1) || refuse "$why"
is_own "$folder" || refuse "it is not a folder of $(id -un)"
find "$folder"/drover-node-*.part -prune -mtime +0 -exec rm -f {} + 2>/dev/null
has gzip && say gzip yes
[ -x "$node" ] && sum_of "$node" && say present yes
`;

const RECEIVE = `${SHARED}
umask 077
part="$node.$(uname -n).$$.part"
trap 'rm -f "$part"' EXIT
trap exit HUP PIPE TERM
why=$({ $unpack >"$part"; } 2>&1) || refuse "$why"
sum_of "$part" || refuse "it has arrived with a wrong checksum"
chmod 700 "$part" && [ -x "$part" ] || refuse "its file system lets no program run"
why=$(mv -f "$part" "$node" 2>&1) || refuse "$why"
say placed yes
`;

const TRY = `
if said=$("$node" -p 'process.version' 2>&1 </dev/null); then say version "$said"; else say failure "status $?: $said"; fi
`;

/** It cannot be written, is full, or lets no program run. Another folder may do. */
export class FolderUnfit extends SiteUnreachable {}

/** The file is whole, and the site's machine cannot run it. */
export class NodeDoesNotRun extends DroverError {}

/** Gives false if it was there already. */
export async function uploadNode(
  shell: SiteShell,
  node: KeptNode,
  pathThere: string,
  onBytes?: (bytes: number) => void,
): Promise<boolean> {
  const variables = { node: pathThere, folder: posix.dirname(pathThere), sum: node.sha256 };
  const refusal = (answers: Answers): DroverError =>
    new FolderUnfit(`Node.js cannot be put in ${variables.folder}: ${answers.one("refusal") ?? "it was cut off"}`);
  const before = await shell(PREPARE, { variables });
  if (before.one("refusal") !== undefined) throw refusal(before);
  if (before.one("present") !== undefined) return false;

  const file = createReadStream(node.path, { highWaterMark: 1 << 20 });
  const isPacked = before.one("gzip") !== undefined;
  // The fastest level saves nearly as much as the best, and keeps up with a campus network.
  const stream = isPacked ? pipeline(file, createGzip({ level: 1, chunkSize: 1 << 18 }), () => {}) : file;
  async function* input(): AsyncGenerator<Buffer> {
    for await (const chunk of stream) {
      onBytes?.(file.bytesRead);
      yield chunk;
    }
  }
  try {
    const unpack = isPacked ? "gzip -dc" : "cat";
    const after = await shell(RECEIVE, { variables: { ...variables, unpack }, input: input() });
    if (after.one("placed") === undefined) throw refusal(after);
    return true;
  } finally {
    file.destroy();
  }
}

/** Gives its version. */
export async function tryNode(shell: SiteShell, pathThere: string): Promise<string> {
  const answers = await shell(TRY, { variables: { node: pathThere } });
  const version = /^v\d+\.\d+\.\d+/.exec(answers.one("version") ?? "")?.[0];
  if (version === undefined) {
    throw new NodeDoesNotRun(`it does not run there: ${answers.one("failure") ?? "it is not Node.js"}`);
  }
  if (Number.parseInt(version.slice(1), 10) >= OLDEST_NODE) return version;
  throw new NodeDoesNotRun(`it is Node.js ${version}, and Drover needs ${OLDEST_NODE} or newer`);
}

export async function removeNode(shell: SiteShell, pathThere: string): Promise<void> {
  await shell('rm -f "$node"', { variables: { node: pathThere } });
}
