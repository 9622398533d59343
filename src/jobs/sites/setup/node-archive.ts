// Takes the one program out of an archive of Node.js, with this machine's tar. Nothing else of it is unpacked.

import { spawn } from "node:child_process";
import { describeFailure, runCommand } from "../../../base/command.ts";
import { DroverError } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";

const LISTING_MS = 120_000;
const MAX_LISTING_BYTES = 16 << 20;

/** `archive` is an absolute path. tar tells gzip from xz by itself. */
export async function* nodeInArchive(archive: string): AsyncGenerator<Buffer> {
  const listing = await runCommand(["tar", "-tf", archive], {
    timeoutMs: LISTING_MS,
    maxOutputBytes: MAX_LISTING_BYTES,
  });
  if (listing.kind !== "exited" || listing.status !== 0) {
    throw new DroverError(`it is neither Node.js nor a whole tar archive: ${describeFailure("tar", listing)}`);
  }
  const member = /^(\.\/)?(\w[\w.+-]*\/)?bin\/node$/m.exec(listing.stdout)?.[0];
  if (member === undefined) throw new DroverError("it holds no bin/node; is it the source, and not a build?");

  const tar = spawn("tar", ["-xOf", archive, member], { stdio: ["ignore", "pipe", "pipe"] });
  const complaint = tar.stderr.toArray();
  const status = new Promise((resolve) => tar.once("close", resolve).once("error", resolve));
  try {
    yield* tar.stdout;
    if ((await status) !== 0) throw new DroverError(`tar cannot unpack it: ${oneLine((await complaint).join(""))}`);
  } finally {
    tar.kill();
  }
}

/** The sums of a SHASUMS256.txt, by file name. */
export function publishedSums(text: string): Map<string, string> {
  const lines = text.matchAll(/^\uFEFF?([0-9a-f]{64}) [ *](\S+)/gim);
  return new Map([...lines].map(([, sum = "", name = ""]) => [name, sum.toLowerCase()]));
}
