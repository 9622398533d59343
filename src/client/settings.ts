// The settings in force, from a head.

import type { DeclaredPlugins, ShownSettings } from "../contracts/settings.ts";
import type { Connection } from "./connection.ts";
import { request } from "./http.ts";

export function shownSettings(head: Connection, node?: string): Promise<ShownSettings> {
  return request(head, "GET", node === undefined ? "/settings" : `/settings?node=${encodeURIComponent(node)}`);
}

export function declaredPlugins(head: Connection): Promise<DeclaredPlugins> {
  return request(head, "GET", "/settings/plugins");
}
