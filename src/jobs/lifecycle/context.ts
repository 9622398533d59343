// What the parts of a running broker share.

import type { Clock } from "../../base/clock.ts";
import type { Log } from "../../base/log.ts";
import type { Store } from "../../store/store.ts";
import type { SiteData } from "../data/site-data.ts";
import type { Placer } from "../matching/placement.ts";
import type { BrokerSettings } from "../settings.ts";
import type { JobSites } from "../sites/job-site.ts";
import type { Channels } from "../sites/relay/channels.ts";
import type { InputFiles } from "./input-files.ts";
import type { JobBook } from "./job-book.ts";
import type { Lease } from "./lease.ts";
import type { ResultFiles } from "./result-files.ts";
import type { Transfers } from "./transfers.ts";

export interface BrokerContext {
  readonly store: Store;
  readonly clock: Clock;
  readonly log: Log;
  readonly sites: JobSites;
  readonly channels: Channels;
  readonly placer: Placer;
  readonly lease: Lease;
  readonly book: JobBook;
  readonly inputs: InputFiles;
  readonly data: SiteData;
  readonly results: ResultFiles;
  readonly transfers: Transfers;
  readonly settings: () => BrokerSettings;
}
