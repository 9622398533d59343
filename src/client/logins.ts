// What `drover login` has remembered: one file for each head, and the latest again as login.json.

import { dirname, join } from "node:path";
import { makeFolders } from "../base/files.ts";
import { type Connection, loginPath, readConnection, saveConnection } from "./connection.ts";

function pathFor(home: string, url: string): string {
  return join(home, "logins", `${encodeURIComponent(new URL(url).host)}.json`);
}

export function latestLogin(home: string): Connection | undefined {
  return readConnection(loginPath(home));
}

export function loginAt(home: string, url: string): Connection | undefined {
  return [readConnection(pathFor(home, url)), latestLogin(home)].find((login) => login?.url === url);
}

/** `isLatest`: it becomes the head that commands talk to. */
export function saveLogin(home: string, login: Connection, isLatest: boolean): void {
  const path = pathFor(home, login.url);
  makeFolders(dirname(path), 0o700);
  saveConnection(path, login);
  if (isLatest || latestLogin(home)?.url === login.url) saveConnection(loginPath(home), login);
}
