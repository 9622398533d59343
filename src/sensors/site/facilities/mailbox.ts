// A mailbox as a source. Each message that fits a rule becomes one event `mail.RULE`, which belongs to no node and so
// drains nothing. The finding `mailbox:NAME` says whether the mailbox can be read.

import { createHash } from "node:crypto";
import type { Clock } from "../../../base/clock.ts";
import { oneLine } from "../../../base/text.ts";
import type { EventWriter } from "../../../store/event-writer.ts";
import type { Migrations, Store } from "../../../store/store.ts";
import { type Mail, withFolder } from "./imap-folder.ts";
import type { Source } from "./polling.ts";
import type { MailboxSettings, MailRule } from "./settings.ts";

type Tables = { reported_mail: { digest: string; time: number } };

interface MailboxOptions {
  readonly store: Store;
  readonly events: EventWriter;
  readonly clock: Clock;
}

export const mailMigrations: Migrations = {
  "sensors-001-reported-mail": {
    up: (store) =>
      store.schema
        .createTable("reported_mail")
        .addColumn("digest", "text", (column) => column.primaryKey())
        .addColumn("time", "bigint", (column) => column.notNull())
        .execute(),
  },
};

// Twice the longest `max_age`.
const REMEMBERED_MS = 60 * 86_400_000;
const MAX_HEADER = 2000;

export function mailboxSource(settings: MailboxSettings, options: MailboxOptions): Source {
  const { clock } = options;
  const id = `mailbox:${settings.name}`;
  // It only saves work. What was reported is known by the message itself, whatever its UID.
  let read = { uidValidity: -1n, uid: 0 };
  return {
    everyMs: settings.every,
    ids: () => [id],
    async observe() {
      await withFolder(settings, clock, async (folder) => {
        const { uidValidity } = folder;
        const oldest = clock.now() - settings.max_age;
        for (const mail of await folder.after(uidValidity === read.uidValidity ? read.uid : 0, oldest)) {
          // Copying mail to another server can make it arrive anew.
          const isOld = mail.arrived < oldest || mail.written < oldest;
          const rule = isOld ? undefined : await firstFitting(settings.rules, mail);
          if (rule) await report(id, rule, mail, options);
          read = { uidValidity, uid: mail.uid };
        }
      });
      return { results: [{ id, status: "ok", message: `${settings.folder} can be read` }] };
    },
  };
}

async function firstFitting(rules: readonly MailRule[], mail: Mail): Promise<MailRule | undefined> {
  const from = oneLine(mail.from, MAX_HEADER);
  const address = /<([^<>]*)>$/.exec(from)?.[1] ?? from;
  let body: string | undefined;
  for (const rule of rules) {
    if (rule.from && !rule.from(address) && !rule.from(from)) continue;
    if (rule.subject && !rule.subject(oneLine(mail.subject, MAX_HEADER))) continue;
    if (!rule.body) return rule;
    body ??= await mail.body();
    if (rule.body(body)) return rule;
  }
  return undefined;
}

async function report(id: string, rule: MailRule, mail: Mail, options: MailboxOptions): Promise<void> {
  const { store, events, clock } = options;
  const identity = [id, mail.messageId || mail.size, mail.from, mail.subject, mail.written];
  const digest = createHash("sha256").update(JSON.stringify(identity)).digest("hex");
  const known = store.withTables<Tables>().selectFrom("reported_mail").select("digest").where("digest", "=", digest);
  if (await known.executeTakeFirst()) return;
  const message = `${oneLine(mail.subject, 300) || "(no subject)"} (mail from ${oneLine(mail.from, 200)})`;
  const event = { type: `mail.${rule.name}`, severity: rule.severity, check: id, message };
  await events.commit([event], async (transaction) => {
    const tables = transaction.withTables<Tables>();
    const time = clock.now();
    await tables
      .deleteFrom("reported_mail")
      .where("time", "<", time - REMEMBERED_MS)
      .execute();
    await tables.insertInto("reported_mail").values({ digest, time }).execute();
  });
}
