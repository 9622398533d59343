// All known sites at a glance.

import * as z from "zod";
import { type SiteGlance, siteGlance } from "../contracts/site-model.ts";
import type { App } from "./app.ts";

export function directoryRoutes(api: App, glances: () => SiteGlance[]): void {
  const schema = { summary: "This site, then each that it reads", response: { 200: z.array(siteGlance) } };
  api.get("/sites", { config: { role: "viewer" }, schema }, async () => glances());
}
