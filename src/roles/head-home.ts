// A head's DROVER_HOME: pki/, nats/ and the store.

import { join } from "node:path";
import { eventMigrations } from "../archive/event-log.ts";
import { sampleMigrations } from "../archive/samples/tables.ts";
import { formatEndpoint } from "../base/config-values.ts";
import { makeFolders, writeFileAtomic } from "../base/files.ts";
import { writeServerConfig } from "../bus/nats/server-config.ts";
import { findingMigrations } from "../checks/outside-checks.ts";
import { enrolmentMigrations } from "../fleet/enrolments.ts";
import { epochMigrations } from "../fleet/epoch.ts";
import { nodeMigrations } from "../fleet/node-records.ts";
import { Authority } from "../identity/authority.ts";
import { newKeyPair } from "../identity/keys.ts";
import { certificateUser, pkiFiles } from "../identity/pki-files.ts";
import { tokenMigrations } from "../identity/tokens.ts";
import { repairMigrations } from "../repair/plan-store.ts";
import { openStore, type Store } from "../store/store.ts";
import { API_PORT, type Config } from "./config.ts";
import { HEAD_FEATURES } from "./features/index.ts";
import type { HeadDetails } from "./head-details.ts";

const HEAD_NAME = "head";
export const sqlitePath = (home: string): string => join(home, "drover.db");
export const natsDir = (home: string): string => join(home, "nats");

/** Makes the authority if there is none, and a new certificate for the head under these names. */
export async function certifyHead(home: string, site: string, hosts: readonly string[], now: number): Promise<void> {
  const files = pkiFiles(home, "head");
  const authority = await Authority.loadOrCreate(files, site, now);
  const { publicKey, privateKey } = newKeyPair();
  const subject = {
    kind: "head",
    name: HEAD_NAME,
    hosts: [...new Set([...hosts, "localhost", "127.0.0.1", "::1"])],
  } as const;
  const certificate = await authority.issue(subject, publicKey, now);
  writeFileAtomic(files.key, privateKey);
  writeFileAtomic(files.cert, certificate, 0o644);
}

/** With `onSuperseded`, it is claimed for this head. */
export function openHeadStore(
  home: string,
  { store }: Pick<Config, "store">,
  onSuperseded?: (error: Error) => void,
): Promise<Store> {
  const migrations = {
    ...eventMigrations,
    ...sampleMigrations,
    ...enrolmentMigrations,
    ...nodeMigrations,
    ...epochMigrations,
    ...tokenMigrations,
    ...repairMigrations,
    ...findingMigrations,
    ...Object.fromEntries(HEAD_FEATURES.flatMap(({ migrations = {} }) => Object.entries(migrations))),
  };
  return openStore(store?.url ?? sqlitePath(home), migrations, { ...store, onSuperseded });
}

export function writeBusConfig(home: string, config: Config, nodes: readonly string[]): void {
  const dir = natsDir(home);
  makeFolders(dir, 0o700);
  writeServerConfig(
    { dir, listen: config.bus.listen, tlsFiles: pkiFiles(home, "head") },
    {
      head: certificateUser("head", HEAD_NAME),
      nodes: nodes.map((node) => ({ node, user: certificateUser("node", node) })),
    },
  );
}

/** Where agents find the head. */
export function publicUrls(
  { address }: HeadDetails,
  config: Config,
): { readonly busUrl: string; readonly headUrl: string } {
  return {
    busUrl: config.bus.url ?? `tls://${formatEndpoint({ host: address, port: config.bus.listen.port })}`,
    headUrl: `https://${formatEndpoint({ host: address, port: config.listen?.port ?? API_PORT })}`,
  };
}
