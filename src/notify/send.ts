// Hands one notice to one receiver, by SMTP or HTTP. No error repeats a webhook's address, which is a secret.

import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { codeOf, DroverError, messageOf } from "../base/errors.ts";
import { httpRequest } from "../base/http-request.ts";
import { passwordOf, readSecretFile } from "../base/secret.ts";
import type { Receiver, SmtpSettings } from "./settings.ts";
import type { Notice } from "./topic.ts";
import { webhookBody } from "./webhook-forms.ts";
import { type Origin, wordNotice } from "./wording.ts";

/** The receiver works, and will not take this message. */
export class RefusedError extends DroverError {}

export interface Sending {
  readonly receiver: Receiver;
  readonly smtp: SmtpSettings;
  readonly origin: Origin;
  readonly now: number;
}

const TIMEOUT_MS = 15_000;
const REFUSALS: readonly number[] = [400, 413, 422];
const SMTP_PORTS = { none: 25, starttls: 587, implicit: 465 } as const;

/** Gives a caveat, if the notice reached only some of the receiver's addresses. */
export function send(notice: Notice, sending: Sending): Promise<string | undefined> {
  const { email } = sending.receiver;
  return email ? sendMail(notice, email, sending) : sendWebhook(notice, sending);
}

function authority(file: string | undefined): string | undefined {
  return file === undefined ? undefined : readFileSync(file, "utf8");
}

function tlsOf({ tls, host, port }: SmtpSettings): keyof typeof SMTP_PORTS {
  if (tls !== undefined) return tls;
  if (port === SMTP_PORTS.implicit) return "implicit";
  return /^(localhost|127(\.\d+){3}|::1)$/i.test(host) ? "none" : "starttls";
}

async function sendMail(notice: Notice, to: readonly string[], { smtp, origin }: Sending): Promise<string | undefined> {
  const { createTransport } = await import("nodemailer");
  const tls = tlsOf(smtp);
  const port = smtp.port ?? SMTP_PORTS[tls];
  const transport = createTransport({
    host: smtp.host,
    port,
    secure: tls === "implicit",
    requireTLS: tls === "starttls",
    ignoreTLS: tls === "none",
    tls: { ca: authority(smtp.ca_file) },
    auth: smtp.user === undefined ? undefined : { user: smtp.user, pass: passwordOf(smtp) },
    connectionTimeout: TIMEOUT_MS,
    greetingTimeout: TIMEOUT_MS,
    socketTimeout: TIMEOUT_MS,
    dnsTimeout: TIMEOUT_MS,
  });
  const { subject, lines, link } = wordNotice(notice, origin);
  try {
    const { rejected } = await transport.sendMail({
      from: { name: "Drover", address: smtp.from ?? `drover@${hostname()}` },
      to: [...to],
      // A reader would decode an encoded word, which may hold anything.
      subject: subject.replaceAll("=?", "= ?"),
      text: `${[...lines, link ?? ""].join("\n").trimEnd()}\n`,
      date: new Date(notice.time),
      headers: { "Auto-Submitted": "auto-generated" },
    });
    return rejected.length === 0 ? undefined : `the mail server refused ${rejected.join(", ")}`;
  } catch (cause) {
    const isRefusal = codeOf(cause) === "EMESSAGE" && Number(Reflect.get(Object(cause), "responseCode")) >= 500;
    throw new (isRefusal ? RefusedError : DroverError)(`${smtp.host}:${port}: ${messageOf(cause)}`, { cause });
  } finally {
    transport.close();
  }
}

function addressOf({ webhook, webhook_file: file, format }: Receiver): URL {
  const typed = (file === undefined ? (webhook ?? "") : readSecretFile(file)).trim();
  if (!/^https?:\/\//i.test(typed) || !URL.canParse(typed)) {
    throw new DroverError(`${file}: expected an address that starts with http:// or https://`);
  }
  const url = new URL(typed);
  if (format === "alertmanager") url.pathname = url.pathname.replace(/(\/api\/v2\/alerts)?\/?$/, "/api/v2/alerts");
  return url;
}

async function sendWebhook(notice: Notice, { receiver, origin, now }: Sending): Promise<undefined> {
  const url = addressOf(receiver);
  const body = JSON.stringify(webhookBody(receiver.format, notice, origin, now));
  const { token_file: tokenFile } = receiver;
  const headers = {
    "content-type": "application/json",
    ...(tokenFile === undefined ? {} : { authorization: `Bearer ${readSecretFile(tokenFile).trim()}` }),
  };
  const ca = authority(receiver.ca_file);
  const answer = await httpRequest({ url, method: "POST", headers, body, ca, timeoutMs: TIMEOUT_MS });
  if (answer.status >= 200 && answer.status < 300) return;
  // Slack names the cause in a word. A longer answer may quote the address.
  const detail = receiver.format === "slack" && /^[a-z_]{1,60}$/.test(answer.body) ? ` (${answer.body})` : "";
  const message = `${url.host} answered with status ${answer.status}${detail}`;
  throw REFUSALS.includes(answer.status) ? new RefusedError(message) : new DroverError(message);
}
