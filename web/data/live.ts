// The tab's one stream from the head, and the site as it describes it. Reconnects by itself.

import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { EventRecord, NodeSummary, SiteStatus, StreamMessages } from "../../src/contracts/api.ts";
import { API_ROOT, queryString, request } from "./api.ts";
import { Cell } from "./cell.ts";

export const RETRY_MS = 2000;
const MIN_SILENCE_MS = 8000;

export interface Site {
  readonly status: SiteStatus;
  readonly nodes: readonly NodeSummary[];
  /** The head's clock at the latest round. Ages are counted from it, since the browser's may be wrong. */
  readonly now: number;
  /** Grows with each connection. Whatever was fetched under an earlier one may have missed something. */
  readonly epoch: number;
}

export type Connection =
  { readonly kind: "connecting" | "live" } | { readonly kind: "lost"; readonly heardAt?: number };

export class LiveFeed {
  readonly connection = new Cell<Connection>({ kind: "connecting" });
  readonly site = new Cell<Site | undefined>(undefined);
  readonly event = new Cell<EventRecord | undefined>(undefined);
  readonly readings = new Cell<StreamMessages["readings"] | undefined>(undefined);

  private source?: EventSource;
  private timer?: number;
  private followed?: string;
  private heardAt?: number;
  private epoch = 0;

  /** Asks for one node's readings too, in place of any other's. */
  follow(node: string): void {
    if (node === this.followed) return;
    this.followed = node;
    this.open();
  }

  /** Runs until the function that it gives is called. */
  start(): () => void {
    const reopen = (): void => this.open();
    document.addEventListener("visibilitychange", reopen);
    this.open();
    return () => {
      document.removeEventListener("visibilitychange", reopen);
      this.close();
    };
  }

  private open(): void {
    this.close();
    // A browser allows six connections to one server, so the streams of six hidden tabs would block every request.
    if (document.hidden) {
      this.connection.set({ kind: "connecting" });
      return;
    }
    const source = new EventSource(`${API_ROOT}/stream${queryString({ node: this.followed })}`);
    this.source = source;
    this.epoch += 1;
    this.expectRound();
    const on = <Name extends keyof StreamMessages>(name: Name, take: (data: StreamMessages[Name]) => void): void =>
      source.addEventListener(name, (message) => take(JSON.parse(message.data)));

    let status: SiteStatus | undefined;
    let nodes: Map<string, NodeSummary> | undefined;
    /** Changes that arrive while the list is on its way, and may be newer than it. */
    let early: NodeSummary[][] | undefined;

    const publish = (): void => {
      if (!status || !nodes || source !== this.source) return;
      this.site.set({ status, nodes: [...nodes.values()], now: Date.parse(status.time), epoch: this.epoch });
      if (this.connection.value.kind !== "live") this.connection.set({ kind: "live" });
    };
    const list = async (): Promise<void> => {
      if (early) return;
      early = [];
      try {
        const listed = await request<NodeSummary[]>("/nodes");
        nodes = new Map([...listed, ...early.flat()].map((node) => [node.name, node]));
        early = undefined;
        publish();
      } catch {
        if (source === this.source) this.lose();
      }
    };

    on("status", (latest) => {
      status = latest;
      this.heardAt = Date.now();
      this.expectRound(latest.intervalMs);
      if (latest.nodes.total !== nodes?.size) void list();
      publish();
    });
    on("nodes", (changed) => {
      early?.push(changed);
      for (const node of changed) {
        // Only the full list says where a new node belongs.
        if (nodes?.has(node.name)) nodes.set(node.name, node);
        else void list();
      }
      publish();
    });
    on("event", (event) => this.event.set(event));
    on("readings", (readings) => this.readings.set(readings));
    source.addEventListener("error", () => this.lose());
  }

  private close(): void {
    clearTimeout(this.timer);
    this.source?.close();
    this.source = undefined;
  }

  /** A frozen head or a dead link closes nothing: only the missing rounds give it away. */
  private expectRound(intervalMs = 0): void {
    clearTimeout(this.timer);
    this.timer = window.setTimeout(() => this.lose(), Math.max(MIN_SILENCE_MS, 2.5 * intervalMs));
  }

  private lose(): void {
    this.close();
    this.connection.set({ kind: "lost", heardAt: this.heardAt });
    // EventSource hides why it failed. If the session has ended, this request finds out.
    request("/whoami").catch(() => undefined);
    this.timer = window.setTimeout(() => this.open(), RETRY_MS * (1 + Math.random()));
  }
}

export const LiveContext = createContext<(Site & { readonly feed: LiveFeed }) | undefined>(undefined);

/** The site as it is now. Pages are shown only once it is known. */
export function useSite(): Site & { readonly feed: LiveFeed } {
  const site = useContext(LiveContext);
  if (!site) throw new Error("useSite needs the frame around it");
  return site;
}
