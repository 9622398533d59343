// A notice in words: a subject, and lines of plain text. Pure.

import { compressHostlist } from "../base/hostlist.ts";
import { oneLine, plural } from "../base/text.ts";
import { incidentOfCheck } from "../contracts/incident-events.ts";
import { type Notice, type NoticedAlert, worstOf } from "./topic.ts";

export interface Origin {
  readonly site: string;
  /** The dashboard's address, if it is known. */
  readonly dashboard: string | undefined;
}

export interface Wording {
  readonly subject: string;
  readonly lines: readonly string[];
  readonly link: string | undefined;
}

const MAX_SUBJECT = 200;
const MAX_HOSTLIST = 4000;
const MAX_LINE = 600;
const MAX_EXAMPLES = 10;
const HEADINGS = { new: "New", standing: "Still standing", recovered: "Recovered" } as const;

export function wordNotice(notice: Notice, origin: Origin): Wording {
  const lines = Object.entries(HEADINGS).flatMap(([state, heading]) => {
    const alerts = notice.alerts.filter((alert) => alert.state === state);
    return alerts.length === 0 ? [] : [...section(heading, alerts), ""];
  });
  const [first] = notice.alerts;
  const node = notice.alerts.every((alert) => alert.node === first?.node) ? first?.node : null;
  const link = linkTo({ node, check: notice.alerts.length === 1 ? first?.check : null }, origin);
  return { subject: oneLine(`[${origin.site}] ${subjectOf(notice)}`, MAX_SUBJECT), lines, link };
}

export function linkTo(
  { node, check }: Partial<Pick<NoticedAlert, "node" | "check">>,
  { dashboard }: Origin,
): string | undefined {
  const incident = incidentOfCheck(check ?? "");
  const sitePage = incident === undefined ? "" : `#/incidents/${incident}`;
  const page = node ? `#/nodes/${encodeURIComponent(node)}` : sitePage;
  return dashboard && `${dashboard.replace(/\/+$/, "")}/${page}`;
}

export function nodesOf(alerts: readonly NoticedAlert[]): string[] {
  return [...new Set(alerts.flatMap(({ node }) => node ?? []))];
}

function subjectOf({ title, alerts }: Notice): string {
  const open = alerts.filter(({ ended }) => !ended);
  const about = open.length === 0 ? alerts : open;
  const level = open.length === 0 ? "RECOVERED" : worstOf(open).toUpperCase();
  const status = alerts.every(({ state }) => state === "standing") ? `STILL ${level}` : level;
  const recovered = about.length < alerts.length ? ` (${alerts.length - about.length} recovered)` : "";
  const nodes = nodesOf(about);
  const [only] = about;
  if (only && about.length === 1) return `${status}${recovered} ${only.node ? `${only.node}: ` : ""}${textOf(only)}`;
  if (nodes.length === 0) return `${status}${recovered} ${title}: ${plural(about.length, "report")}`;
  return `${status}${recovered} ${title} on ${plural(nodes.length, "node")}: ${compressHostlist(nodes)}`;
}

function section(heading: string, alerts: readonly NoticedAlert[]): string[] {
  const nodes = nodesOf(alerts);
  const where = nodes.length === 0 ? "" : ` on ${plural(nodes.length, "node")}: ${hostlistOf(nodes)}`;
  const first = alerts.reduce((time, { since, ended }) => Math.min(time, ended?.at ?? since), Number.POSITIVE_INFINITY);
  const examples = (
    label: (alert: NoticedAlert) => string | undefined,
    line: (text: string, who: string) => string,
  ) => {
    const groups = groupBy(alerts, label);
    const shown = groups.slice(0, MAX_EXAMPLES).map(([text, members]) => {
      return `  ${line(oneLine(text, MAX_LINE), hostlistOf(nodesOf(members)) || "site")}`;
    });
    return groups.length > MAX_EXAMPLES ? [...shown, `  and ${groups.length - MAX_EXAMPLES} more`] : shown;
  };
  return [
    `${heading}${where}`,
    `  Since ${new Date(first).toISOString().slice(0, 19).replace("T", " ")} UTC`,
    ...examples(
      ({ action }) => action?.words,
      (words, who) => `Drover: ${words}: ${who}`,
    ),
    ...examples(textOf, (text, who) => `${who}: ${text}`),
  ];
}

function textOf({ message, ended, count = 1 }: NoticedAlert): string {
  return ended?.message ?? (count > 1 ? `${message} (${count} times)` : message);
}

function hostlistOf(nodes: readonly string[]): string {
  return oneLine(compressHostlist(nodes), MAX_HOSTLIST);
}

/** The worst first, and then the largest. */
function groupBy(
  alerts: readonly NoticedAlert[],
  label: (alert: NoticedAlert) => string | undefined,
): [string, NoticedAlert[]][] {
  const groups = new Map<string, NoticedAlert[]>();
  for (const alert of alerts) {
    const text = label(alert);
    if (text === undefined) continue;
    const members = groups.get(text) ?? [];
    members.push(alert);
    groups.set(text, members);
  }
  const rank = (members: NoticedAlert[]): number => Number(worstOf(members) === "critical");
  return [...groups].sort(([, a], [, b]) => rank(b) - rank(a) || b.length - a.length);
}
