// Released plugins: what runs where, and what operators ask.

import * as z from "zod";
import {
  addPluginRequest,
  messageTypeRecord,
  pluginAnswer,
  pluginDetail,
  pluginSummary,
  removePluginRequest,
  rollbackPluginRequest,
} from "../contracts/plugin-api.ts";
import { addPlugin } from "../fleet/plugins/adding.ts";
import { MAX_BUNDLE_BYTES } from "../fleet/plugins/bundle.ts";
import type { Desk } from "../fleet/plugins/desk.ts";
import type { MessageTypes } from "../fleet/plugins/message-types.ts";
import { removePlugin, restartPlugin, rollBackPlugin } from "../fleet/plugins/undoing.ts";
import type { PluginView } from "../fleet/plugins/view.ts";
import type { App } from "./app.ts";

// Base64 takes a third more.
const MAX_ADD_BYTES = 1.5 * MAX_BUNDLE_BYTES;

export function pluginRoutes(api: App, desk: Desk, view: PluginView, types: Pick<MessageTypes, "list">): void {
  const viewer = { role: "viewer" } as const;
  const operator = { role: "operator" } as const;
  const params = z.object({ name: z.string().max(100) });
  const response = { 200: pluginAnswer };

  const list = { summary: "Plugins, and which version runs where", response: { 200: z.array(pluginSummary) } };
  api.get("/plugins", { config: viewer, schema: list }, async () => view.list());

  const show = { summary: "A plugin with its versions and history", params, response: { 200: pluginDetail } };
  api.get("/plugins/:name", { config: viewer, schema: show }, (request) => view.show(request.params.name));

  const add = { summary: "Register a version, and begin its roll-out", body: addPluginRequest, response };
  api.post("/plugins", { config: operator, schema: add, bodyLimit: MAX_ADD_BYTES }, ({ body, caller }) =>
    addPlugin(desk, body, caller.name),
  );

  const remove = { summary: "Take a plugin off nodes", params, body: removePluginRequest, response };
  api.post("/plugins/:name/remove", { config: operator, schema: remove }, ({ params: { name }, body, caller }) =>
    removePlugin(desk, name, body.target, caller.name),
  );

  const back = { summary: "End a roll-out, or go back a version", params, body: rollbackPluginRequest, response };
  api.post("/plugins/:name/rollback", { config: operator, schema: back }, ({ params: { name }, body, caller }) =>
    rollBackPlugin(desk, name, body.to, caller.name),
  );

  const restart = { summary: "Start a plugin afresh, also where it is disabled", params, response };
  api.post("/plugins/:name/restart", { config: operator, schema: restart }, ({ params: { name }, caller }) =>
    restartPlugin(desk, name, caller.name),
  );

  const registered = { summary: "Registered message types", response: { 200: z.array(messageTypeRecord) } };
  api.get("/message-types", { config: viewer, schema: registered }, () => types.list());
}
