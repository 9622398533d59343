// Every page of the dashboard. A route with a `label` also appears in the top bar.

import type { VNode } from "preact";
import { EventsPage } from "./pages/events-page.tsx";
import { HistoryPage } from "./pages/history/history-page.tsx";
import { JobPage } from "./pages/history/job-page.tsx";
import { JobsPage } from "./pages/history/jobs-page.tsx";
import { IncidentPage } from "./pages/incidents/incident-page.tsx";
import { IncidentsPage } from "./pages/incidents/incidents-page.tsx";
import { InventoryPage } from "./pages/inventory/inventory-page.tsx";
import { BrokerJobPage } from "./pages/jobs/broker-job-page.tsx";
import { BrokerJobsPage } from "./pages/jobs/broker-jobs-page.tsx";
import { SubmitPage } from "./pages/jobs/submit-page.tsx";
import { WorkflowPage } from "./pages/jobs/workflow-page.tsx";
import { NodePage } from "./pages/node/node-page.tsx";
import { OverviewPage } from "./pages/overview/overview-page.tsx";
import { PluginPage } from "./pages/plugins/plugin-page.tsx";
import { PluginsPage } from "./pages/plugins/plugins-page.tsx";
import { MaintenancePage } from "./pages/power/maintenance-page.tsx";
import { PowerPage } from "./pages/power/power-page.tsx";
import { ProbedSitePage } from "./pages/probes/probed-site-page.tsx";
import { ProbesPage } from "./pages/probes/probes-page.tsx";
import { RepairsPage } from "./pages/repairs-page.tsx";
import { SilencesPage } from "./pages/silences-page.tsx";
import { NetworkPage } from "./pages/sites/network-page.tsx";
import { SitesPage } from "./pages/sites/sites-page.tsx";
import { SubClusterPage, SubClustersPage } from "./pages/sites/subclusters-page.tsx";

export interface Route {
  /** What follows the `#`. A `*` stands for one segment, which `page` receives. */
  readonly path: string;
  readonly label?: string;
  readonly page: (...segments: string[]) => VNode;
}

export const ROUTES: readonly Route[] = [
  { path: "/", label: "Overview", page: () => <OverviewPage /> },
  { path: "/nodes/*", page: (name) => <NodePage name={name} /> },
  { path: "/incidents", label: "Incidents", page: () => <IncidentsPage /> },
  { path: "/incidents/*", page: (id) => <IncidentPage id={id} /> },
  { path: "/repairs", label: "Repairs", page: () => <RepairsPage /> },
  { path: "/events", label: "Events", page: () => <EventsPage /> },
  { path: "/jobs", label: "Jobs", page: () => <BrokerJobsPage /> },
  { path: "/jobs/new", page: () => <SubmitPage /> },
  { path: "/jobs/groups/*", page: (id) => <WorkflowPage id={id} /> },
  { path: "/jobs/*", page: (id) => <BrokerJobPage id={id} /> },
  { path: "/history", label: "History", page: () => <HistoryPage /> },
  { path: "/history/jobs", page: () => <JobsPage /> },
  { path: "/history/jobs/*", page: (id) => <JobPage id={id} /> },
  { path: "/power", label: "Power", page: () => <PowerPage /> },
  { path: "/maintenance", label: "Maintenance", page: () => <MaintenancePage /> },
  { path: "/silences", label: "Silences", page: () => <SilencesPage /> },
  { path: "/plugins", label: "Plugins", page: () => <PluginsPage /> },
  { path: "/plugins/*", page: (name) => <PluginPage name={name} /> },
  { path: "/inventory", label: "Inventory", page: () => <InventoryPage /> },
  { path: "/sites", label: "Sites", page: () => <SitesPage /> },
  { path: "/sites/subclusters", page: () => <SubClustersPage /> },
  { path: "/sites/subclusters/*", page: (name) => <SubClusterPage name={name} /> },
  { path: "/sites/network", page: () => <NetworkPage /> },
  { path: "/sites/probes", page: () => <ProbesPage /> },
  { path: "/sites/probes/*", page: (site) => <ProbedSitePage site={site} /> },
];
