// Where nodes from a shared image get their certificates. The request carries its own proof.

import type { Log } from "../base/log.ts";
import { type JoinReply, type JoinRequest, joinReply, joinRequest } from "../contracts/join.ts";
import { JoinRefused } from "../fleet/admit.ts";
import { type App, HttpError } from "./app.ts";

export type Admit = (request: JoinRequest, from: string) => Promise<JoinReply>;

const MAX_JOINS_AT_ONCE = 32;

export function joinRoute(api: App, admit: Admit, log: Log): void {
  let underWay = 0;
  let refusals = 0;
  const schema = { summary: "Join as a node of a shared image", body: joinRequest, response: { 200: joinReply } };
  api.post("/join", { config: { role: "anyone" }, schema, bodyLimit: 8192 }, async ({ body, ip }) => {
    if (underWay >= MAX_JOINS_AT_ONCE) throw new HttpError(429, "many nodes are joining; try again");
    underWay += 1;
    try {
      return await admit(body, ip);
    } catch (error) {
      if (!(error instanceof JoinRefused)) throw error;
      if (++refusals <= 100 || refusals % 100 === 0) log.warn(`${ip} may not join as ${body.name}: ${error.message}`);
      throw new HttpError(403, error.message);
    } finally {
      underWay -= 1;
    }
  });
}
