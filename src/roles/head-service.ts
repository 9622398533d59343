// What `drover head` and `drover up` share: one head to a home, its API, and reloading.

import { rmSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import type { Admit } from "../api/join-route.ts";
import { createServer } from "../api/server.ts";
import { onBoundaries } from "../base/clock.ts";
import { type Endpoint, formatEndpoint } from "../base/config-values.ts";
import { codeOf, DroverError, messageOf } from "../base/errors.ts";
import { makeHome, userName } from "../base/home.ts";
import { VERSION } from "../base/package.ts";
import { claimForThisProcess, forgetProcess } from "../base/process-record.ts";
import type { TlsCredentials } from "../bus/nats/link.ts";
import { localConnectionPath, saveConnection } from "../client/connection.ts";
import { Tokens } from "../identity/tokens.ts";
import { keepReserve } from "../store/reserve.ts";
import type { Store } from "../store/store.ts";
import { type Config, loadConfig } from "./config.ts";
import type { DaemonContext } from "./daemon.ts";
import { openAccess } from "./head-access.ts";
import { openHeadStore } from "./head-home.ts";
import type { HeadModules } from "./head-modules.ts";

export interface ApiOptions {
  /** Tried in order, while the port is taken. */
  readonly listen: readonly Endpoint[];
  readonly tls: TlsCredentials | undefined;
  /** The name for links, where it listens on every address. */
  readonly publicHost: string;
  readonly admit?: Admit;
}

export interface Serving {
  readonly url: string;
  /** Signs a browser in as this account, until the head stops. */
  readonly link: string;
}

const RESERVE_EVERY_MS = 10_000;

export async function claimHome(
  { home, clock, log, closers, giveUp }: DaemonContext,
  config: Pick<Config, "store">,
): Promise<Store> {
  makeHome(home);
  const path = join(home, "head.pid");
  const holder = claimForThisProcess(path);
  if (holder !== undefined) throw new DroverError(`a head is already running in ${home}, as process ${holder}`);
  closers.add(() => forgetProcess(path));
  const store = await openHeadStore(home, config, ({ message }) =>
    giveUp?.(`this head has lost its store: ${message}`),
  );
  closers.add(() => store.destroy());
  const reserve = (): Promise<void> =>
    keepReserve(store).catch((error: unknown) => log.warn(`the store has no reserve: ${messageOf(error)}`));
  await reserve();
  const upkeep = onBoundaries(clock, RESERVE_EVERY_MS, () => void reserve());
  closers.add(() => upkeep.cancel());
  return store;
}

/** A client on this machine reaches a server that listens on every address through loopback. */
export function reachableHost(listening: string, otherwise: string): string {
  return ["0.0.0.0", "::"].includes(listening) ? otherwise : listening;
}

export async function serveApi(
  context: DaemonContext,
  store: Store,
  head: HeadModules,
  options: ApiOptions,
): Promise<Serving> {
  const { home, clock, log, closers } = context;
  const { tls, admit } = options;
  const { people, routes } = await openAccess(context, head, tls);
  const tokens = new Tokens(store, clock, people);
  const app = await createServer({
    view: head.view,
    actions: head.actions,
    moreRoutes: [routes, ...head.routes],
    tokens,
    people,
    admit,
    tls: tls && { cert: tls.cert, key: tls.key },
    log,
  });
  closers.add(() => app.close());

  const host = await listenOnFirstFree((endpoint) => app.listen({ ...endpoint }), options.listen);
  const { port } = app.server.address() as AddressInfo;
  const urlAt = (name: string): string => `${tls ? "https" : "http"}://${formatEndpoint({ host: name, port })}`;
  const url = urlAt(reachableHost(host, options.publicHost));
  const token = tokens.issueUntilExit({ name: userName(), role: "operator" });
  const path = localConnectionPath(home);
  saveConnection(path, { url: urlAt(reachableHost(host, "127.0.0.1")), publicUrl: url, token, ca: tls?.ca });
  closers.add(() => rmSync(path, { force: true }));

  const { mode } = head.view.sources.settings();
  head.view.sources.events.record({
    type: "head.started",
    severity: "info",
    message: `Drover ${VERSION} started in ${mode} mode`,
  });
  return { url, link: `${url}/login?token=${token}` };
}

async function listenOnFirstFree(
  listen: (endpoint: Endpoint) => Promise<unknown>,
  endpoints: readonly Endpoint[],
): Promise<string> {
  let fault = "";
  for (const endpoint of endpoints) {
    try {
      await listen(endpoint);
      return endpoint.host;
    } catch (error) {
      const taken = codeOf(error) === "EADDRINUSE";
      fault = `cannot listen on ${formatEndpoint(endpoint)}: ${taken ? "another program has that port" : messageOf(error)}`;
      if (!taken) break;
    }
  }
  throw new DroverError(fault);
}

/** Reads the configuration again. If it is wrong, that is recorded and thrown, and the old one stays. */
export function reloadHead({ home, configFile, log }: DaemonContext, head: HeadModules, atStart: Config): Config {
  const { events } = head.view.sources;
  let config: Config;
  try {
    // The file in use, so that one that has vanished is an error and not a return to the defaults.
    config = loadConfig(home, configFile ?? atStart.path);
    head.reconfigure(config);
  } catch (error) {
    events.record({
      type: "head.reload-failed",
      severity: "warning",
      message: `the old configuration stays: ${messageOf(error)}`,
    });
    throw error;
  }
  const fixed = ({ batch, listen, bus, store, repair }: Config): Record<string, unknown> => ({
    batch,
    listen,
    bus,
    store: [store?.url, store?.password, store?.password_file],
    "repair.helper": repair.helper,
  });
  const waiting = Object.entries(fixed(config)).filter(
    ([key, value]) => JSON.stringify(value) !== JSON.stringify(fixed(atStart)[key]),
  );
  const caveat = waiting.length === 0 ? "" : `; a change of ${waiting.map(([key]) => key).join(", ")} needs a restart`;
  if (caveat) log.warn(caveat.slice(2));
  events.record({
    type: "head.reloaded",
    severity: "info",
    message: `the configuration is reloaded, in ${config.repair.mode} mode${caveat}`,
  });
  return config;
}
