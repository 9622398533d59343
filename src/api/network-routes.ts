// The network between sites.

import { type NetworkMap, networkMap } from "../contracts/links.ts";
import type { App } from "./app.ts";

export function networkRoutes(api: App, map: () => NetworkMap): void {
  const list = { summary: "The links between sites", response: { 200: networkMap } };
  api.get("/network", { config: { role: "viewer" }, schema: list }, async () => map());
}
