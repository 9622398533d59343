// The configuration of nats-server (2.9 or newer): mutual TLS, and for each node only its own subjects.

import { join } from "node:path";
import { type Endpoint, formatEndpoint } from "../../base/config-values.ts";
import { writeFileAtomic } from "../../base/files.ts";
import { MAX_FRAME_BYTES } from "../transport.ts";
import { inboxPrefix, replySubject, reportSubject, requestSubject } from "./subjects.ts";

export interface ServerSettings {
  /** Gets nats.conf, nats-users.conf and the stream's files. */
  readonly dir: string;
  readonly listen: Endpoint;
  readonly tlsFiles: { readonly ca: string; readonly cert: string; readonly key: string };
}

/** The names by which NATS knows a certificate: the e-mail addresses among its alternative names. */
export interface BusUsers {
  readonly head: string;
  readonly nodes: readonly { readonly node: string; readonly user: string }[];
}

const GENERATED = "# Written by Drover; changes here are lost.";
const quoted = (text: string): string => JSON.stringify(text);

export const serverConfigPath = (dir: string): string => join(dir, "nats.conf");

export function writeServerConfig({ dir, listen, tlsFiles }: ServerSettings, users: BusUsers): void {
  const userLines = [
    GENERATED,
    "users: [",
    `  { user: ${quoted(users.head)} }`,
    ...users.nodes.map(({ node, user }) => `  { user: ${quoted(user)}, permissions: ${permissionsOf(node)} }`),
    "]",
  ];
  writeFileAtomic(join(dir, "nats-users.conf"), `${userLines.join("\n")}\n`, 0o644);
  const config = `${GENERATED}
listen: ${quoted(formatEndpoint(listen))}
max_payload: ${2 * MAX_FRAME_BYTES}
max_subscriptions: 100
jetstream { store_dir: ${quoted(dir)}, max_memory_store: 0, max_file_store: 2GB }
tls {
  ca_file: ${quoted(tlsFiles.ca)}
  cert_file: ${quoted(tlsFiles.cert)}
  key_file: ${quoted(tlsFiles.key)}
  verify_and_map: true
  timeout: 10
}
authorization {
  timeout: 12
  include "nats-users.conf"
}
`;
  writeFileAtomic(serverConfigPath(dir), config, 0o644);
}

function permissionsOf(node: string): string {
  const publish = [reportSubject(node), replySubject(node)];
  const subscribe = [requestSubject(node), `${inboxPrefix(node)}.>`];
  return `{ publish: [${publish.map(quoted).join(", ")}], subscribe: [${subscribe.map(quoted).join(", ")}] }`;
}
