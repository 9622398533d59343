// Calls for released plugins.

import type {
  AddPluginRequest,
  MessageTypeRecord,
  PluginAnswer,
  PluginDetail,
  PluginSummary,
  PluginTarget,
} from "../contracts/plugin-api.ts";
import type { Connection } from "./connection.ts";
import { request } from "./http.ts";

const pathOf = (name: string): string => `/plugins/${encodeURIComponent(name)}`;

export function listPlugins(head: Connection): Promise<PluginSummary[]> {
  return request(head, "GET", "/plugins");
}

export function showPlugin(head: Connection, name: string): Promise<PluginDetail> {
  return request(head, "GET", pathOf(name));
}

/** Returns once the roll-out has begun. */
export function addPlugin(head: Connection, wanted: AddPluginRequest): Promise<PluginAnswer> {
  return request(head, "POST", "/plugins", wanted);
}

export function removePlugin(head: Connection, name: string, target?: PluginTarget): Promise<PluginAnswer> {
  return request(head, "POST", `${pathOf(name)}/remove`, { target });
}

export function rollBackPlugin(head: Connection, name: string, to?: number): Promise<PluginAnswer> {
  return request(head, "POST", `${pathOf(name)}/rollback`, { to });
}

export function restartPlugin(head: Connection, name: string): Promise<PluginAnswer> {
  return request(head, "POST", `${pathOf(name)}/restart`, {});
}

export function messageTypes(head: Connection): Promise<MessageTypeRecord[]> {
  return request(head, "GET", "/message-types");
}
