// Every page of the dashboard. A route with a `label` also appears in the top bar.

import type { VNode } from "preact";
import { EventsPage } from "./pages/events-page.tsx";
import { NodePage } from "./pages/node/node-page.tsx";
import { OverviewPage } from "./pages/overview/overview-page.tsx";

export interface Route {
  /** What follows the `#`. A `*` stands for one segment, which `page` receives. */
  readonly path: string;
  readonly label?: string;
  readonly page: (...segments: string[]) => VNode;
}

export const ROUTES: readonly Route[] = [
  { path: "/", label: "Overview", page: () => <OverviewPage /> },
  { path: "/nodes/*", page: (name) => <NodePage name={name} /> },
  { path: "/events", label: "Events", page: () => <EventsPage /> },
];
