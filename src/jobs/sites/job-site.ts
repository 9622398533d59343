// A site that runs attempts for one owner, whether it is reached directly or through its head.
// Every call may be made again after a crash.

import type { Readable } from "node:stream";
import { DroverError } from "../../base/errors.ts";
import type {
  AttemptOrder,
  AttemptReport,
  ClaimHolder,
  LeftFolder,
  LogStream,
  Receipt,
  WantedFile,
} from "../../contracts/attempt.ts";
import type { Owner } from "../../contracts/broker.ts";
import type { DataRequest } from "../../contracts/site-data.ts";
import type { Multiplexer, Wire } from "../../runner/relay/multiplexer.ts";
import type { OpenInput } from "./travelling-inputs.ts";

export interface AttemptRef {
  readonly id: string;
  readonly batchId: string | null;
}

export interface JobSite {
  readonly name: string;
  /**
   * Makes the attempts' folders, streams their `travellingInputs` there, checks their sums, and submits them so that they
   * are never requeued. Gives a receipt for each. An attempt that has been claimed or revoked is not submitted again.
   */
  submit(orders: readonly AttemptOrder[], open: OpenInput): Promise<Receipt[]>;
  /** One report for each, but none for one whose folder cannot be read just now. */
  poll(attempts: readonly AttemptRef[]): Promise<AttemptReport[]>;
  /** Takes each claim unless a runner has it, also before the folder is made. Says who has each now. */
  revoke(ids: readonly string[]): Promise<ClaimHolder[]>;
  /** Revokes them, and ends their batch jobs. One that is over already is no error. */
  cancel(attempts: readonly AttemptRef[]): Promise<void>;
  /** What has been written so far from that byte on; empty if that is nothing. */
  readLog(id: string, stream: LogStream, offset: number): Promise<Readable>;
  /** A file of the record's `outputs`. The caller checks its sum. */
  readOutput(id: string, path: string): Promise<Readable>;
  /** Whole logs and outputs, in their order, as file-bundle.ts reads them. */
  readFiles(files: readonly WantedFile[]): Promise<Readable>;
  /** Removes their folders, and gives those that it cannot. A runner that comes late still cannot claim one. */
  clean(ids: readonly string[]): Promise<LeftFolder[]>;
  /** About its cache, the data left there, and when a job would start; `askData` checks the answer. */
  data?(request: DataRequest, contents?: () => AsyncIterable<Buffer>): Promise<unknown>;
  /** Starts a relay there, and gives its trunk. The relay ends when that is destroyed, or with the signal. */
  relay?(signal: AbortSignal): Promise<RelayWire>;
}

export interface RelayWire extends Wire {
  /** Wants the trunk for the site's other calls too, since the relay has taken a place that they may need. */
  lend?(trunk: Multiplexer): void;
}

/** The sites of a broker. */
export interface JobSites {
  /** Why this owner cannot send jobs there at all; undefined if that can be tried. */
  whyNot(site: string, owner: Owner): string | undefined;
  /** Throws SiteUnreachable for a site that is no longer configured. */
  open(site: string, owner: Owner): JobSite;
}

/** The site has answered, and has not done it. Any other error leaves unknown what it has done. */
export class SiteRefused extends DroverError {
  constructor(
    message: string,
    /** site: it would refuse anyone. owner: it does not let this person in. job: this job asks what it will not give. */
    readonly fault: "site" | "owner" | "job",
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export class SiteUnreachable extends DroverError {}
