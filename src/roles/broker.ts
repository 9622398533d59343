// `drover broker`: one account's broker, without a head. It has the home and the store that a head would have.

import { rmSync, utimesSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { createOwnBrokerServer } from "../api/own-broker-server.ts";
import { onBoundaries } from "../base/clock.ts";
import { codeOf, messageOf } from "../base/errors.ts";
import { writeFileAtomic } from "../base/files.ts";
import { isRoot, machineName, userName } from "../base/home.ts";
import { VERSION } from "../base/package.ts";
import { Tokens } from "../identity/tokens.ts";
import { Directory } from "../info/directory/directory.ts";
import { timingOf } from "../info/directory/settings.ts";
import { LocalVerdicts } from "../info/verdicts/local-verdicts.ts";
import { directSource, siteSources } from "../jobs/sites/site-sources.ts";
import { watchLogins } from "../jobs/sites/ssh/logins.ts";
import { assembleBroker } from "./broker-assembly.ts";
import { WatchedConfig } from "./broker-config.ts";
import { type BrokerAddress, brokerFiles, HEARTBEAT_MS } from "./broker-home.ts";
import type { Config } from "./config.ts";
import type { Daemon, DaemonContext } from "./daemon.ts";
import { findHeadDetails } from "./head-details.ts";
import { openHeadStore } from "./head-home.ts";
import { siteIdentity } from "./site-identity.ts";

/** The caller holds the home's broker.lock. Without `idleMs` it never exits by itself. */
export async function startOwnBroker(context: DaemonContext, idleMs: number | undefined): Promise<Daemon> {
  const { home, clock, log, closers } = context;
  const leave = (cause: string): void => {
    log.info(`stopping: ${cause}`);
    process.emit("SIGTERM");
  };
  const details = findHeadDetails(home);
  const config = new WatchedConfig(home, context.configFile);
  const stored = ownStore(home, config.current);
  const store = await openHeadStore(home, stored);
  closers.add(() => store.destroy());

  const site = (): string => siteIdentity(config.current, details).name;
  const directory = new Directory({ clock, log, verdicts: new LocalVerdicts(home, clock) });
  closers.add(() => directory.close());
  const followSites = (): void => {
    const { sites = [], batch, interval } = config.current;
    const here = directSource({ name: site(), batch }, home, clock, siteIdentity(config.current, details));
    const sources = sites.length > 0 ? siteSources(sites, home, clock) : [here];
    void directory.follow(sources, timingOf(config.current.directory, interval));
  };
  followSites();

  const desk = await assembleBroker({
    ...context,
    store,
    site,
    config: () => config.current,
    knownSites: () => directory.sites(),
    reread: (names) => directory.reread(names),
    // The lock proves that nobody else uses the file in this home. Others may share a server.
    takeOver: stored.store?.url === undefined,
    onSuperseded: ({ message }) => leave(message),
  });
  closers.add(() => desk.close());
  const logins = watchLogins(home, () => void directory.retry().then(() => desk.reconfigure(config.current.broker)));
  closers.add(() => logins.cancel());
  const refresh = (): void => {
    if (!config.refresh()) return;
    log.info(`the configuration is now ${config.current.path ?? "the default"}`);
    followSites();
    desk.reconfigure(config.current.broker);
  };

  let requests = 0;
  let busyAt = clock.monotonic();
  const tokens = new Tokens(store, clock);
  const app = await createOwnBrokerServer({
    desk: () => desk,
    tokens,
    clock,
    log,
    onRequest() {
      requests += 1;
      return () => {
        requests -= 1;
        busyAt = clock.monotonic();
      };
    },
    beforePlacing: refresh,
    stepDown: () => leave("asked to by `drover broker --stop`, a head or another release"),
  });
  closers.add(() => app.close());
  await app.listen({ host: "127.0.0.1", port: 0 });

  const url = `http://127.0.0.1:${(app.server.address() as AddressInfo).port}`;
  const token = tokens.issueUntilExit({ name: userName(), role: "operator" });
  const path = brokerFiles(home).address;
  const announce = (): string => {
    const address: BrokerAddress = { url, token, host: machineName(), pid: process.pid, version: VERSION };
    writeFileAtomic(path, `${JSON.stringify(address, null, 2)}\n`);
    return address.host;
  };
  let announced = announce();
  closers.add(() => rmSync(path, { force: true }));

  let complaint = "";
  const upkeep = onBoundaries(clock, HEARTBEAT_MS, () => {
    try {
      utimesSync(path, new Date(), new Date());
      // A laptop may take a new name from each network.
      if (announced !== machineName()) announced = announce();
      refresh();
      complaint = "";
    } catch (error) {
      if (codeOf(error) === "ENOENT") return leave(`${path} has been removed`);
      if (messageOf(error) !== complaint) log.error(messageOf(error));
      complaint = messageOf(error);
    }
    if (requests > 0 || !desk.isIdle()) busyAt = clock.monotonic();
    else if (idleMs !== undefined && clock.monotonic() - busyAt >= idleMs) leave("there is nothing to do");
  });
  closers.add(() => upkeep.cancel());
  return { readyLines: [`drover broker is ready, as process ${process.pid}`], reload: refresh };
}

/** On a login node, the store in /etc/drover/drover.yaml is the head's, and not every user's. */
function ownStore(home: string, config: Config): Pick<Config, "store"> {
  const isSystemWide = config.path?.startsWith("/etc/drover/") && !isRoot() && !findHeadDetails(home);
  return isSystemWide ? { store: undefined } : config;
}
