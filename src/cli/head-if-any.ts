// For commands that ask the head where there is one, and otherwise find out by themselves.

import { existsSync } from "node:fs";
import { type Connection, findConnection, localConnectionPath, NoHeadError } from "../client/connection.ts";
import { UnreachableError } from "../client/http.ts";
import { note } from "./output.ts";

/** Of a head elsewhere that does not answer, this machine may know nothing. So that is an error. */
export async function askHeadIfAny<T>(home: string, ask: (head: Connection) => Promise<T>): Promise<T | undefined> {
  try {
    return await ask(findConnection(home));
  } catch (error) {
    if (error instanceof NoHeadError) return undefined;
    const isOwn = !process.env.DROVER_URL && existsSync(localConnectionPath(home));
    if (!(isOwn && error instanceof UnreachableError)) throw error;
    note(`drover: going on without the head: ${error.message}`);
    return undefined;
  }
}
