// Silences, and tests of receivers.

import * as z from "zod";
import { receiverTest, receiverTestRequest, silenceRecord, silenceRequest } from "../contracts/notify.ts";
import type { Notifier } from "../notify/notifier.ts";
import type { Silences } from "../notify/silences.ts";
import { type App, HttpError } from "./app.ts";

export function notifyRoutes(api: App, silences: Silences, notifier: Pick<Notifier, "test">): void {
  const config = { role: "operator" } as const;

  const list = { summary: "The silences in force", response: { 200: z.array(silenceRecord) } };
  api.get("/silences", { config: { role: "viewer" }, schema: list }, async () => silences.list());

  const add = { summary: "Hold back notifications for a time", body: silenceRequest, response: { 200: silenceRecord } };
  api.post("/silences", { config, schema: add }, ({ body, caller }) => silences.add(body, caller.name));

  const params = z.object({ id: z.string().max(64) });
  const remove = { summary: "End a silence", params, response: { 200: silenceRecord } };
  api.delete("/silences/:id", { config, schema: remove }, async ({ params: { id }, caller }) => {
    const removed = await silences.remove(id, caller.name);
    if (!removed) throw new HttpError(404, `there is no silence with the id ${id}`);
    return removed;
  });

  const test = { summary: "Send a test message", body: receiverTestRequest, response: { 200: z.array(receiverTest) } };
  api.post("/notify/test", { config, schema: test }, ({ body, caller }) => notifier.test(body.receiver, caller.name));
}
