// Starts a broker on a store: takes the lease, and carries on with every job that was left open.

import { join } from "node:path";
import type { Clock } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import type { Store } from "../../store/store.ts";
import { DataDesk } from "../data/data-desk.ts";
import { SiteData } from "../data/site-data.ts";
import type { Placer } from "../matching/placement.ts";
import { type BrokerSettings, DEFAULT_BROKER_SETTINGS } from "../settings.ts";
import type { JobSites } from "../sites/job-site.ts";
import type { Channels } from "../sites/relay/channels.ts";
import { Trunks } from "../sites/relay/trunks.ts";
import type { BrokerContext } from "./context.ts";
import { Desk } from "./desk.ts";
import { Engine } from "./engine.ts";
import { startHousekeeping } from "./housekeeping.ts";
import { InputFiles } from "./input-files.ts";
import { JobBook } from "./job-book.ts";
import type { JobDesk } from "./job-desk.ts";
import { Lease } from "./lease.ts";
import { ResultFiles } from "./result-files.ts";
import { Transfers } from "./transfers.ts";

type OwnChannels = Channels & { close(): void };

export interface BrokerOptions {
  /** With `brokerMigrations`. */
  readonly store: Store;
  readonly home: string;
  readonly clock: Clock;
  readonly log: Log;
  readonly sites: JobSites;
  readonly placer: Placer;
  /** The one that the placer reads. */
  readonly data?: SiteData;
  /** Default: through the sites' relays. */
  readonly channels?: OwnChannels;
  /** For `drover data`. */
  readonly siteNames?: () => readonly string[];
  /** The configuration's `broker` key. */
  readonly settings: BrokerSettings | undefined;
  /** Takes the lease even from a broker that lives, as a head does. Otherwise that is a LeaseHeld. */
  readonly takeOver?: boolean;
  /** Another broker has taken the lease, at most 2 s ago. This one has stopped its work, and should be closed. */
  readonly onSuperseded?: (error: Error) => void;
}

export interface Broker extends JobDesk {
  /** After the configuration has changed. Jobs that wait are matched again at once. */
  reconfigure(settings: BrokerSettings | undefined): void;
  /** Matches the jobs that have found no place again, at once. */
  rematch(): void;
  /** Jobs go on at their sites, and the next broker takes them up. */
  close(): Promise<void>;
}

export async function startBroker(options: BrokerOptions): Promise<Broker> {
  const { store, clock, log, takeOver = false } = options;
  let stopWork = (): void => {};
  const onLost = (error: Error): void => {
    stopWork();
    log.warn(error.message);
    options.onSuperseded?.(error);
  };
  const lease = new Lease({ store, clock, takeOver, onLost });
  const close = async (): Promise<void> => {
    stopWork();
    await lease.release().catch((error) => log.warn(`the broker's lease could not be given up: ${messageOf(error)}`));
  };
  await lease.acquire();
  try {
    let settings = options.settings ?? DEFAULT_BROKER_SETTINGS;
    const listeners = new Set<(id: string) => void>();
    const announce = (id: string): void => tellListeners(listeners, id, log);
    const context = assemble(options, lease, () => settings, announce);
    const engine = new Engine(context, announce);
    const housekeeping = startHousekeeping(context);
    const dataDesk = new DataDesk(context, options.siteNames ?? (() => []));
    const desk = new Desk(context, engine, listeners, dataDesk);
    stopWork = () => {
      desk.consoles.close();
      dataDesk.close();
      housekeeping.cancel();
      engine.close();
      context.channels.close();
    };
    context.book.listen(({ id }) => announce(id));
    await context.book.load();
    const reconfigure = (next: BrokerSettings | undefined): void => {
      settings = next ?? DEFAULT_BROKER_SETTINGS;
      engine.reconsider();
    };
    const rematch = (): void => engine.rematch();
    return Object.assign(desk, { reconfigure, rematch, close });
  } catch (error) {
    await close();
    throw error;
  }
}

function assemble(
  { store, home, clock, log, sites, placer, channels, data = new SiteData(sites, home, clock) }: BrokerOptions,
  lease: Lease,
  settings: () => BrokerSettings,
  announce: (id: string) => void,
): BrokerContext & { readonly channels: OwnChannels } {
  return {
    store,
    clock,
    log,
    sites,
    channels: channels ?? new Trunks(sites, clock),
    placer,
    data,
    lease,
    settings,
    book: new JobBook(store, lease, clock),
    inputs: new InputFiles(join(home, "sandboxes", "inputs"), store, clock, settings),
    results: new ResultFiles(join(home, "sandboxes", "outputs"), settings),
    transfers: new Transfers(clock, announce),
  };
}

/** A listener that throws must not keep the engine from hearing of the other jobs in a commit. */
function tellListeners(listeners: ReadonlySet<(id: string) => void>, id: string, log: Log): void {
  for (const listener of listeners) {
    try {
      listener(id);
    } catch (error) {
      log.error(`a listener to job ${id} failed: ${messageOf(error)}`);
    }
  }
}
