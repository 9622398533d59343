// A part of the head beyond the repair loop, and what it is given to work with.

import type { App } from "../api/app.ts";
import type { SiteView } from "../api/site-view.ts";
import type { EventLog } from "../archive/event-log.ts";
import type { RecentReadings } from "../archive/recent-readings.ts";
import type { SampleReader } from "../archive/samples/sample-query.ts";
import type { BatchSystem } from "../batch/batch-system.ts";
import type { BatchView } from "../batch/batch-view.ts";
import type { OutsideChecks } from "../checks/outside-checks.ts";
import type { Envelope, MessageType } from "../contracts/envelope.ts";
import type { CheckState } from "../contracts/health.ts";
import type { PowerControl } from "../contracts/power-control.ts";
import type { AskNode } from "../contracts/requests.ts";
import type { Roster } from "../fleet/roster.ts";
import type { Instruments } from "../network/instruments.ts";
import type { Coordinator } from "../plugins/coordinator.ts";
import type { Plugin } from "../plugins/plugin.ts";
import type { Repairs } from "../repair/repairs.ts";
import type { Migrations, Store } from "../store/store.ts";
import type { Config } from "./config.ts";
import type { DaemonContext } from "./daemon.ts";
import type { Noticeboard } from "./noticeboard.ts";
import type { SettingsDesk } from "./settings-desk.ts";

export interface HeadCore extends Pick<DaemonContext, "home" | "clock" | "log" | "closers"> {
  readonly store: Store;
  readonly events: EventLog;
  readonly readings: RecentReadings;
  readonly archive: SampleReader;
  readonly board: Noticeboard;
  readonly view: SiteView;
  readonly roster: Roster;
  readonly outside: OutsideChecks;
  readonly ask: AskNode;
  readonly batch: BatchSystem;
  readonly batchView: BatchView;
  readonly repairs: Repairs;
  readonly power: PowerControl;
  /** A simulated site's, in place of those that send packets. */
  readonly networkInstruments?: Instruments;
  readonly coordinator: Coordinator;
  readonly desk: SettingsDesk;
  /** A node's own checks and those from outside it; undefined while its agent is silent. */
  currentChecks(node: string): readonly CheckState[] | undefined;
  /** The configuration in force. */
  config(): Config;
  site(): string;
  /** Every node that has reported, is enrolled, or is in the batch system. */
  nodeNames(): ReadonlySet<string>;
  /** Hosts the plugins that `make` gives. After a reload they are closed, and it is asked again. */
  hostPlugins(make: (config: Config) => readonly Plugin[]): void;
  /** Registers a type, and has `store` see each such message, replayed ones too, before it is acknowledged. */
  keep<Payload>(type: MessageType<Payload>, store: (envelope: Envelope<Payload>) => Promise<void>): void;
  /** Adds routes under /api/v1. */
  serve(routes: (api: App) => void): void;
}

export interface HeadFeature {
  readonly migrations?: Migrations;
  /** Called before the first message arrives. What it opens goes into `closers`. */
  start(core: HeadCore): void | Promise<void>;
}
