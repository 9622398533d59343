// Tells a broker that `drover site connect` has succeeded in its home.

import { unwatchFile, watchFile } from "node:fs";
import type { Timer } from "../../../base/clock.ts";
import { loginStamp } from "./link-files.ts";

const LOOK_EVERY_MS = 250;

/** By polling, which also works where the file does not exist yet, and on NFS. */
export function watchLogins(home: string, listener: () => void): Timer {
  const stamp = loginStamp(home);
  const onChange = ({ ino }: { ino: number }): void => {
    if (ino !== 0) listener();
  };
  watchFile(stamp, { interval: LOOK_EVERY_MS, persistent: false }, onChange);
  return { cancel: () => unwatchFile(stamp, onChange) };
}
