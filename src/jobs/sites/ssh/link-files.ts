// What the processes of one home share about their ssh connections.

import { createHash } from "node:crypto";
import { lstatSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { DroverError } from "../../../base/errors.ts";
import { makeFolders } from "../../../base/files.ts";
import { machineName, makeHome } from "../../../base/home.ts";
import type { SshAddress } from "../../../contracts/ssh-address.ts";

/** macOS allows 103 bytes, and ssh first binds the path with 17 more. */
const MAX_SOCKET_BYTES = 86;
/** ssh expands % and ${...} in a ControlPath. */
const TAKEN_LITERALLY = /^[^%$]+$/;

export interface LinkFiles {
  readonly socket: string;
  /** While it exists no login is tried in the background. It holds the cause. */
  readonly hold: string;
}

/** Written at each `drover site connect`. */
export function loginStamp(home: string): string {
  return join(home, "ssh", "connected");
}

/** Makes the folders. */
export function linkFiles(home: string, { user, host, port }: SshAddress): LinkFiles {
  // A socket is of use only on its own machine, and login nodes share homes.
  const identity = JSON.stringify([home, machineName(), user, host.toLowerCase(), port]);
  const name = createHash("sha256").update(identity).digest("hex").slice(0, 12);
  const inHome = join(home, "ssh", name);
  makeHome(join(home, "ssh"));
  const fits = Buffer.byteLength(inHome) <= MAX_SOCKET_BYTES && TAKEN_LITERALLY.test(inHome);
  // Not TMPDIR, which is long on macOS and can differ between the broker and a command.
  const folder = privateFolder(fits ? join(home, "ssh") : `/tmp/drover-ssh-${process.getuid?.()}`);
  return { socket: join(folder, name), hold: `${inHome}.hold` };
}

/** Whoever could put a socket there would be sent the jobs' files. */
function privateFolder(path: string): string {
  makeFolders(path, 0o700);
  const found = lstatSync(path);
  if (found.isDirectory() && found.uid === process.getuid?.() && (found.mode & 0o022) === 0) return path;
  throw new DroverError(`${path} must be a folder of yours that nobody else can write to`);
}

export function isListening(socket: string): Promise<boolean> {
  return new Promise((resolve) => {
    const probe = connect(socket, () => {
      probe.destroy();
      resolve(true);
    });
    // A master whose backlog is full is busy, not gone.
    probe.on("error", (error: NodeJS.ErrnoException) => resolve(error.code === "EAGAIN"));
  });
}
