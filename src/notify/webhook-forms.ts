// A notice as the body of a webhook: plain JSON, a Slack message, or alerts for Alertmanager's API v2. Pure.

import { compressHostlist } from "../base/hostlist.ts";
import type { Severity } from "../contracts/events.ts";
import type { Receiver } from "./settings.ts";
import { type Notice, type NoticedAlert, worstOf } from "./topic.ts";
import { linkTo, nodesOf, type Origin, wordNotice } from "./wording.ts";

// Slack cuts a message at 40,000 characters, and escaping can make five of one.
const MAX_SLACK_TEXT = 7000;
// Ten resendings: long enough for the head to restart.
const ALERT_LIFETIME_MS = 600_000;

const iso = (time: number): string => new Date(time).toISOString();

export function webhookBody(format: Receiver["format"], notice: Notice, origin: Origin, now: number): unknown {
  if (format === "slack") return slackMessage(notice, origin);
  if (format === "alertmanager")
    return notice.alerts.flatMap((alert) => alertmanagerAlerts(alert, notice, origin, now));
  return plainJson(notice, origin);
}

function plainJson(notice: Notice, origin: Origin): unknown {
  const { subject, lines, link } = wordNotice(notice, origin);
  const open = notice.alerts.filter(({ ended }) => !ended);
  return {
    site: origin.site,
    time: iso(notice.time),
    topic: notice.title,
    status: open.length === 0 ? "resolved" : "firing",
    severity: worstOf(open),
    nodes: compressHostlist(nodesOf(open.length === 0 ? notice.alerts : open)),
    subject,
    text: lines.join("\n").trimEnd(),
    link: link ?? null,
    alerts: notice.alerts.map(({ state, node, check, type, severity, message, since, count, action, ended }) => ({
      state,
      node,
      check,
      type,
      severity,
      message: ended?.message ?? message,
      since: iso(since),
      until: ended ? iso(ended.at) : null,
      count: count ?? null,
      action: action?.type ?? null,
    })),
  };
}

function slackMessage(notice: Notice, origin: Origin): unknown {
  const { subject, lines, link } = wordNotice(notice, origin);
  const whole = [subject, ...lines].join("\n");
  const body = whole.length > MAX_SLACK_TEXT ? `${[...whole].slice(0, MAX_SLACK_TEXT).join("")}...\n` : whole;
  const text = `${body}${link ?? ""}`
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;")
    // Some chat servers that take this form also take a bare @channel for a mention.
    .replace(/@(?=(channel|here|everyone|all)\b)/gi, "@\u200b");
  return { text, mrkdwn: false, unfurl_links: false, unfurl_media: false };
}

/** Labels are an alert's identity, so a new severity is a new alert, and the old one is resolved. */
function alertmanagerAlerts(alert: NoticedAlert, notice: Notice, origin: Origin, now: number): unknown[] {
  const { node, check, severity, was, ended, count } = alert;
  // A node's clock may be ahead, and an alert that ends before it starts is refused.
  const startsAt = Math.min(alert.since, notice.time, now);
  const entry = (level: Severity, endsAt: number): unknown => ({
    labels: {
      alertname: notice.title,
      site: origin.site,
      severity: level,
      node: node ?? undefined,
      check: check ?? undefined,
      // Without it, two notices about the site would be one alert.
      message: count !== undefined && node === null ? alert.message : undefined,
    },
    annotations: { summary: ended?.message ?? alert.message, type: alert.type, action: alert.action?.words },
    startsAt: iso(startsAt),
    endsAt: iso(endsAt),
    generatorURL: linkTo(alert, origin),
  });
  const endedAt = Math.min(notice.time, now);
  if (ended) return [entry(was ?? severity, endedAt)];
  const firing = entry(severity, now + ALERT_LIFETIME_MS);
  return was === undefined || was === severity ? [firing] : [entry(was, endedAt), firing];
}
