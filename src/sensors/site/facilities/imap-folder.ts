// Reads a folder of an IMAP mailbox, and changes nothing in it: not even a message's "seen" flag.

import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import type { ImapFlow, MessageStructureObject } from "imapflow";
import { type Clock, withDeadline } from "../../../base/clock.ts";
import { formatEndpoint } from "../../../base/config-values.ts";
import { DroverError, messageOf } from "../../../base/errors.ts";
import { passwordOf } from "../../../base/secret.ts";
import type { MailboxSettings } from "./settings.ts";

export interface Mail {
  readonly uid: number;
  readonly messageId: string;
  /** `Name <address>` */
  readonly from: string;
  readonly subject: string;
  /** In milliseconds since 1970; not a number where the server or the sender does not say. */
  readonly arrived: number;
  readonly written: number;
  readonly size: number;
  /** The start of its text, decoded, with each run of white space as one space. */
  body(): Promise<string>;
}

export interface Folder {
  /** UIDs mean nothing once this has changed. */
  readonly uidValidity: bigint;
  /** The first messages after this UID that arrived on the day of `since` or later. */
  after(uid: number, since: number): Promise<Mail[]>;
}

const MAX_MESSAGES_A_LOOK = 200;
const MAX_BODY_BYTES = 65_536;
const DAY_MS = 86_400_000;

export async function withFolder(
  settings: MailboxSettings,
  clock: Clock,
  use: (folder: Folder) => Promise<void>,
): Promise<void> {
  const { host, tls, user, ca_file: caFile, port = tls === "implicit" ? 993 : 143 } = settings;
  const { ImapFlow } = await import("imapflow");
  const client = new ImapFlow({
    host,
    port,
    secure: tls === "implicit",
    doSTARTTLS: tls === "implicit" ? undefined : tls === "starttls",
    tls: { ca: caFile === undefined ? undefined : readFileSync(caFile, "utf8") },
    auth: { user, pass: passwordOf(settings) },
    logger: false,
    disableAutoIdle: true,
    disableCompression: true,
    maxLiteralSize: 4 << 20,
    maxLineLength: 4 << 20,
  });
  // The command that is under way fails too, and says why.
  client.on("error", () => {});
  const session = async (): Promise<void> => {
    await client.connect();
    const { uidValidity } = await client.mailboxOpen(settings.folder, { readOnly: true });
    await use({ uidValidity, after: (uid, since) => mailAfter(client, uid, since) });
    await client.logout();
  };
  try {
    await withDeadline(clock, settings.timeout, session());
  } catch (cause) {
    const why = Reflect.get(Object(cause), "responseText") ?? messageOf(cause);
    throw new DroverError(`${formatEndpoint({ host, port })}: ${why}`, { cause });
  } finally {
    client.close();
  }
}

async function mailAfter(client: ImapFlow, last: number, since: number): Promise<Mail[]> {
  // The server counts whole days, in a zone of its own.
  const found = await client.search({ uid: `${last + 1}:*`, since: new Date(since - DAY_MS) }, { uid: true });
  if (!found) throw new Error("the folder cannot be searched");
  // A range that ends in * always holds the newest message.
  const uids = found.filter((uid) => uid > last).sort((a, b) => a - b);
  if (uids.length === 0) return [];
  const query = { envelope: true, internalDate: true, bodyStructure: true, size: true };
  const messages = await client.fetchAll(uids.slice(0, MAX_MESSAGES_A_LOOK), query, { uid: true });
  const timeOf = (date: Date | string | undefined): number => new Date(date ?? Number.NaN).getTime();
  return messages
    .sort((a, b) => a.uid - b.uid)
    .map(({ uid, envelope = {}, internalDate, bodyStructure, size = 0 }) => ({
      uid,
      messageId: envelope.messageId ?? "",
      from: (envelope.from ?? []).map(({ name = "", address = "" }) => `${name} <${address}>`.trim()).join(", "),
      subject: envelope.subject ?? "",
      arrived: timeOf(internalDate),
      written: timeOf(envelope.date),
      size,
      body: () => bodyOf(client, uid, bodyStructure),
    }));
}

function partsOf(part: MessageStructureObject | undefined): MessageStructureObject[] {
  if (!part || part.disposition === "attachment") return [];
  return [part, ...(part.childNodes ?? []).flatMap(partsOf)];
}

async function bodyOf(client: ImapFlow, uid: number, structure: MessageStructureObject | undefined): Promise<string> {
  const parts = partsOf(structure);
  const part = parts.find(({ type }) => type === "text/plain") ?? parts.find(({ type }) => type === "text/html");
  if (!part) return "";
  const { content } = await client.download(String(uid), part.part ?? "1", { uid: true, maxBytes: MAX_BODY_BYTES });
  // There is none if the message was deleted meanwhile.
  const whole = content ? await text(content) : "";
  const words = part.type === "text/html" ? whole.replace(/<[^<>]*>|&nbsp;/g, " ").replaceAll("&amp;", "&") : whole;
  return words.replace(/\s+/g, " ").trim();
}
