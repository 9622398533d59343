// `drover head`: the head of a site whose agents connect over NATS.

import { onBoundaries } from "../base/clock.ts";
import { formatEndpoint } from "../base/config-values.ts";
import { messageOf } from "../base/errors.ts";
import type { Supervisor } from "../base/supervisor.ts";
import { NatsHeadTransport } from "../bus/nats/head-transport.ts";
import { startNatsServer } from "../bus/nats/server.ts";
import { MAX_FRAME_BYTES } from "../bus/transport.ts";
import { admit } from "../fleet/admit.ts";
import { Enrolments } from "../fleet/enrolments.ts";
import { Membership } from "../fleet/membership.ts";
import { Authority } from "../identity/authority.ts";
import { pkiFiles, readCredentials } from "../identity/pki-files.ts";
import { roomAt } from "../store/disk.ts";
import { API_PORT, loadConfig } from "./config.ts";
import type { Daemon, DaemonContext } from "./daemon.ts";
import { readHeadDetails } from "./head-details.ts";
import { natsDir, writeBusConfig } from "./head-home.ts";
import { startHeadModules } from "./head-modules.ts";
import { claimHome, reachableHost, reloadHead, serveApi } from "./head-service.ts";

const ENROLMENT_POLL_MS = 1000;

export async function startHead(context: DaemonContext): Promise<Daemon> {
  const { home, configFile, clock, log, closers } = context;
  const config = loadConfig(home, configFile);
  const { site, address } = readHeadDetails(home);
  const files = pkiFiles(home, "head");
  const tls = readCredentials(files);
  const store = await claimHome(context, config);

  let server: Supervisor | undefined;
  const enrolments = new Enrolments(store);
  const membership = new Membership(enrolments, (nodes) => {
    writeBusConfig(home, config, nodes);
    server?.reload();
    if (config.bus.url !== undefined) {
      log.warn(`the server at bus.url admits the enrolled nodes only once it has reloaded ${natsDir(home)}/nats.conf`);
    }
  });
  await membership.refresh();
  if (config.bus.url === undefined) {
    server = await startNatsServer(natsDir(home), clock, log);
    closers.add(() => server?.close());
  }
  // `drover enroll` writes to the store from another process.
  const poll = onBoundaries(clock, ENROLMENT_POLL_MS, () => {
    membership.refresh().catch((error: unknown) => log.error(`new enrolments cannot be applied: ${messageOf(error)}`));
  });
  closers.add(() => poll.cancel());

  const ownServer = { ...config.bus.listen, host: reachableHost(config.bus.listen.host, "127.0.0.1") };
  const url = config.bus.url ?? `tls://${formatEndpoint(ownServer)}`;
  const isShortOfRoom = (): boolean => server !== undefined && roomAt(natsDir(home)).freeBytes < MAX_FRAME_BYTES;
  const transport = new NatsHeadTransport({ url, credentials: () => tls, clock, log, isShortOfRoom });
  const head = await startHeadModules(context, config, { store, transport, site, membership });

  const { batch, events } = head.view.sources;
  const admission = {
    enrolments,
    authority: await Authority.load(files),
    batchNodes: () => batch.nodes,
    events,
    clock,
  };
  const serving = await serveApi(context, store, head, {
    listen: [config.listen ?? { host: "0.0.0.0", port: API_PORT }],
    tls,
    publicHost: address,
    async admit(request, from) {
      const reply = await admit(admission, request, from);
      // When a whole site boots, nearly all have joined before, and a refresh reads every enrolment.
      if (!membership.nodes().has(reply.node)) await membership.refresh();
      return reply;
    },
  });
  const mode = config.repair.mode === "act" ? "act mode" : "observe mode, so it drains nothing";
  return {
    readyLines: [
      `drover head is ready at ${serving.url}, in ${mode}`,
      "`drover login` prints a link to the dashboard.",
    ],
    reload: () => reloadHead(context, head, config),
  };
}
