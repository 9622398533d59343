// Whom the head measures. Every address comes from the configuration, and none from a peer.

import type { SiteEntry } from "../contracts/site-list.ts";
import type { LinkSettings, NetworkSettings, PeerSettings } from "./settings.ts";

export type HeadEntry = SiteEntry & { readonly url: string };

export interface Peer extends LinkSettings {
  readonly name: string;
  readonly host: string;
  /** Where round trips are timed. */
  readonly port: number;
  readonly bandwidthBy:
    | { readonly kind: "iperf3"; readonly port: number }
    | { readonly kind: "transfer"; readonly head: HeadEntry };
}

const IPERF3_PORT = 5201;

export function peersOf(settings: NetworkSettings, sites: readonly SiteEntry[], ownSite: string): Peer[] {
  if (!settings.enabled) return [];
  const heads = sites.filter((site): site is HeadEntry => site.url !== undefined);
  const wanted: readonly PeerSettings[] = settings.peers ?? heads.map(({ name }) => ({ name }));
  return wanted.flatMap((peer): Peer | [] => {
    const key = peer.name.toLowerCase();
    if (key === ownSite.toLowerCase()) return [];
    const common = {
      name: peer.name,
      bandwidth_every: peer.bandwidth_every ?? settings.bandwidth_every,
      min_bandwidth: peer.min_bandwidth ?? settings.min_bandwidth,
      max_rtt: peer.max_rtt ?? settings.max_rtt,
    };
    const iperf3 = { kind: "iperf3", port: peer.iperf3 ?? IPERF3_PORT } as const;
    if (peer.host !== undefined) return { ...common, host: peer.host, port: iperf3.port, bandwidthBy: iperf3 };
    const head = heads.find(({ name }) => name.toLowerCase() === key);
    if (!head) return [];
    const { hostname, port, protocol } = new URL(head.url);
    return {
      ...common,
      host: hostname.replace(/^\[(.*)\]$/, "$1"),
      port: Number(port) || (protocol === "https:" ? 443 : 80),
      bandwidthBy: peer.iperf3 === undefined ? { kind: "transfer", head } : iperf3,
    };
  });
}
