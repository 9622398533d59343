// `drover up`: a head and this machine's agent in one process, with nothing to set up.

import { hostname } from "node:os";
import { join } from "node:path";
import type { Endpoint } from "../base/config-values.ts";
import { localNodeName } from "../base/home.ts";
import { InProcessBus } from "../bus/in-process.ts";
import type { TlsCredentials } from "../bus/nats/link.ts";
import { pkiFiles, readCredentials } from "../identity/pki-files.ts";
import type { Store } from "../store/store.ts";
import { API_PORT, loadConfig } from "./config.ts";
import type { Daemon, DaemonContext } from "./daemon.ts";
import { findHeadDetails } from "./head-details.ts";
import { certifyHead } from "./head-home.ts";
import { type HeadModules, startHeadModules } from "./head-modules.ts";
import { claimHome, reachableHost, reloadHead, type Serving, serveApi } from "./head-service.ts";
import { watchNode } from "./node-watch.ts";

const LOOPBACK = /^(127\.\d+\.\d+\.\d+|::1|localhost)$/;
// On a shared login node someone else may have the usual port; any free one will do.
const DEFAULT_ENDPOINTS = [API_PORT, 0].map((port) => ({ host: "127.0.0.1", port }));

export async function startUp(context: DaemonContext, listenFlag: Endpoint | undefined): Promise<Daemon> {
  const { home, configFile, clock } = context;
  const config = loadConfig(home, configFile);
  const node = localNodeName();
  const store = await claimHome(context, config);
  const transport = new InProcessBus(clock);
  const membership = { nodes: () => new Set<string>(), withdraw: async () => {} };
  const site = findHeadDetails(home)?.site ?? node;
  const head = await startHeadModules(context, config, { store, transport, site, membership });

  const { link } = await serveHere(context, store, head, site, listenFlag ?? config.listen);
  let inForce = config;
  const { plugins } = watchNode(context, {
    node,
    transport: transport.nodeTransport(node),
    stateDir: join(home, "state", node),
    spoolBytes: config.agent.spool_size,
    // The checks are this machine's own, not a remote head's.
    commands: { kind: "as-self" },
    config: () => inForce,
  });
  return {
    readyLines: [
      `Drover is ready, and is watching ${node}. The dashboard: ${link}`,
      "`drover status` shows the same. Ctrl-C stops it.",
    ],
    reload() {
      inForce = reloadHead(context, head, config);
      plugins.reload();
    },
  };
}

/** On loopback, unless `listen` says otherwise. */
export async function serveHere(
  context: DaemonContext,
  store: Store,
  head: HeadModules,
  site: string,
  listen: Endpoint | undefined,
): Promise<Serving> {
  const tls = listen && !LOOPBACK.test(listen.host) ? await credentialsFor(context, site, listen) : undefined;
  return await serveApi(context, store, head, {
    listen: listen ? [listen] : DEFAULT_ENDPOINTS,
    tls,
    publicHost: hostname(),
  });
}

/** Tokens never cross a network in the clear. */
async function credentialsFor({ home, clock }: DaemonContext, site: string, listen: Endpoint): Promise<TlsCredentials> {
  if (!findHeadDetails(home)) await certifyHead(home, site, [reachableHost(listen.host, hostname())], clock.now());
  return readCredentials(pkiFiles(home, "head"));
}
