// A plugin's name. That of a released one leads to its page.

import type { VNode } from "preact";
import type { PluginSummary } from "../../../src/contracts/plugin-api.ts";
import { pluginLink } from "../../frame/location.ts";

export function PluginName({ name, released }: { name: string; released: readonly PluginSummary[] }): VNode {
  return released.some((plugin) => plugin.name === name) ? <a href={pluginLink(name)}>{name}</a> : <span>{name}</span>;
}
