// Channels between a broker and its runners. docs/relay.md has the whole picture.
//
//     broker <-trunk: the porter's standard streams-> relay on the submit host <-TLS, dialled by the runner- runner
//
// A channel is a Duplex of bytes with flow control. `end()` reaches the other side after all that was written.
// It can break at any time: it then emits `close` without `end`, and needs no listener for `error`. What was on its way
// is lost, so each service resumes by itself.

import type { Duplex } from "node:stream";

export const SERVICES = ["console", "share", "span"] as const;
export type Service = (typeof SERVICES)[number];

/** The runner's side: `relay` of its RunSetting. No order has to ask for it. */
export interface RunnerRelay {
  /**
   * Hands each channel that the broker opens for this service to the handler; one that came earlier has waited for this.
   * The runner connects to nothing before the first call. Gives a function that stops serving.
   */
  serve(service: Service, handler: (channel: Duplex) => void): () => void;
  /** Why this node cannot reach the relay, if it has tried and failed. */
  trouble(): string | undefined;
}
