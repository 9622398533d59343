// When each receiver gets a message about a topic, and what is in it. Pure.

import { covers, type Excuses, isExcused, type Silence, wants } from "./audience.ts";
import type { NotifySettings, Receiver } from "./settings.ts";
import { type Alert, isAtLeast, type Notice, type NoticedAlert, type Thread, type Topic, worstOf } from "./topic.ts";

export interface Situation {
  readonly now: number;
  readonly settings: Pick<NotifySettings, "group_wait" | "group_interval" | "repeat" | "receivers">;
  readonly silences: readonly Silence[];
  readonly excuses?: Excuses;
  /** Receivers for which messages are waiting already. They get no reminders. */
  readonly behind: ReadonlySet<string>;
}

interface Pace {
  readonly wait: number;
  readonly interval: number;
  readonly repeat: number;
}

// Alertmanager takes an alert that is not sent again for resolved.
const ALERTMANAGER_RESEND_MS = 60_000;
const MAX_PASSING = 20_000;
/** No fault has this gist, so one that was silenced is news afterwards. */
const SILENCED = "";

/** The topic is the same object if nothing has changed, and undefined once nothing of it needs remembering. */
export function decide(topic: Topic, situation: Situation): { topic: Topic | undefined; notices: Notice[] } {
  const { now, settings } = situation;
  const live = topic.faults.filter(({ lapsesAt }) => lapsesAt === undefined || lapsesAt > now);
  const threads: Thread[] = [];
  const notices: Notice[] = [];
  for (const receiver of settings.receivers) {
    const before = topic.threads.find((thread) => thread.receiver === receiver.name);
    const pace = paceOf(settings, receiver);
    const turn = { ...situation, receiver, pace, faults: live };
    const heard = listen(before ?? { receiver: receiver.name, told: [], passing: [] }, topic.passing, turn);
    const { thread, alerts } = speak(heard, turn);
    if (alerts) notices.push({ receiver: receiver.name, title: topic.title, time: now, alerts });
    const isRecent = thread.sent !== undefined && !isOver(thread.sent.at, pace.interval, now);
    if (thread.told.length > 0 || thread.waitingSince !== undefined || isRecent) threads.push(thread);
  }
  const owed = new Set(threads.flatMap(({ told }) => told.map(({ key }) => key)));
  const faults = live.filter(({ key, ended }) => !ended || owed.has(key));
  if (faults.length === 0 && threads.length === 0) return { topic: undefined, notices };
  const isSame = topic.passing.length === 0 && sameItems(faults, topic.faults) && sameItems(threads, topic.threads);
  return { topic: isSame ? topic : { title: topic.title, faults, passing: [], threads }, notices };
}

/** Until this time, deciding on a topic that `decide` has left unchanged is needless, if the situation stays alike. */
export function restsUntil({ faults, threads }: Topic, { now, settings }: Situation): number {
  const times = faults.flatMap(({ lapsesAt }) => lapsesAt ?? []);
  for (const receiver of settings.receivers) {
    const { wait, interval, repeat } = paceOf(settings, receiver);
    const { waitingSince, sent } = threads.find((thread) => thread.receiver === receiver.name) ?? {};
    if (waitingSince !== undefined) times.push(waitingSince + wait);
    if (sent) times.push(sent.at + interval, sent.at + repeat);
  }
  return times.reduce((first, time) => (time > now ? Math.min(first, time) : first), Number.POSITIVE_INFINITY);
}

/** Whether they differ in nothing but the time. */
export function areAlike(a: Situation, b: Situation): boolean {
  if (a.excuses !== b.excuses) return false;
  return a.settings === b.settings && sameItems(a.silences, b.silences) && sameItems([...a.behind], [...b.behind]);
}

interface Turn extends Situation {
  readonly receiver: Receiver;
  readonly pace: Pace;
  readonly faults: readonly Alert[];
}

function paceOf(settings: Situation["settings"], receiver: Receiver): Pace {
  const { group_wait: wait, group_interval: interval, repeat } = settings;
  if (receiver.format !== "alertmanager") return { wait, interval, repeat };
  // It spaces its own messages.
  return { wait, interval: 0, repeat: Math.min(repeat || ALERTMANAGER_RESEND_MS, ALERTMANAGER_RESEND_MS) };
}

function isSilenced(alert: Alert, { silences, excuses, receiver }: Turn): boolean {
  if (excuses && isExcused(excuses, receiver, alert)) return true;
  return silences.some((silence) => covers(silence, alert));
}

/** Withholding an alert that Alertmanager already has would tell it that the fault has ended. */
function isWithheld(fault: Alert, wasTold: boolean, turn: Turn): boolean {
  return !(wasTold && turn.receiver.format === "alertmanager") && isSilenced(fault, turn);
}

/** Brings the thread up to date with passing events, silences, and faults that have lapsed. */
function listen(thread: Thread, fresh: readonly Alert[], turn: Turn): Thread {
  const byKey = new Map(thread.passing.map((alert) => [alert.key, alert]));
  for (const alert of fresh.filter((each) => wants(turn.receiver, each))) {
    const earlier = byKey.get(alert.key);
    if (!earlier && byKey.size >= MAX_PASSING) continue;
    const worst = earlier && !isAtLeast(alert.severity, earlier.severity) ? earlier : alert;
    byKey.set(alert.key, { ...worst, since: earlier?.since ?? alert.since, count: (earlier?.count ?? 0) + 1 });
  }
  const passing = [...byKey.values()].filter((alert) => !isSilenced(alert, turn));
  const faults = new Map(turn.faults.map((fault) => [fault.key, fault]));
  const told = thread.told.flatMap((entry) => {
    const fault = faults.get(entry.key);
    if (!fault) return [];
    return entry.gist !== SILENCED && isWithheld(fault, true, turn) ? [{ ...entry, gist: SILENCED }] : [entry];
  });
  return sameItems(passing, thread.passing) && sameItems(told, thread.told) ? thread : { ...thread, passing, told };
}

/** `alerts` are given if a message is due. */
function speak(thread: Thread, turn: Turn): { thread: Thread; alerts?: NoticedAlert[] } {
  const { now, pace, receiver } = turn;
  const alerts = alertsFor(thread, turn);
  const news = alerts.filter(({ state }) => state !== "standing");
  const waitingSince = news.length === 0 ? undefined : (thread.waitingSince ?? now);
  const { sent } = thread;

  const isWorse = sent !== undefined && !isAtLeast(sent.severity, worstOf(news.filter(({ ended }) => !ended)));
  const isSpaced = sent === undefined || isWorse || isOver(sent.at, pace.interval, now);
  const newsIsDue = waitingSince !== undefined && isOver(waitingSince, pace.wait, now) && isSpaced;
  const needsReminding = (alert: NoticedAlert): boolean =>
    alert.state === "standing" &&
    (receiver.format === "alertmanager" ||
      (alert.lapsesAt === undefined && !alert.acknowledged && wants(receiver, alert)));
  const reminderIsDue =
    sent !== undefined &&
    pace.repeat > 0 &&
    isOver(sent.at, pace.repeat, now) &&
    !turn.behind.has(receiver.name) &&
    alerts.some(needsReminding);
  if (!newsIsDue && !reminderIsDue) {
    return { thread: waitingSince === thread.waitingSince ? thread : { ...thread, waitingSince } };
  }

  const told = new Map(thread.told.map((entry) => [entry.key, entry]));
  for (const alert of alerts) {
    if (alert.ended) told.delete(alert.key);
    else if (alert.count === undefined)
      told.set(alert.key, { key: alert.key, severity: alert.severity, gist: gistOf(alert) });
  }
  const severity = worstOf(alerts.filter(({ ended }) => !ended));
  return {
    thread: { ...thread, told: [...told.values()], passing: [], waitingSince: undefined, sent: { at: now, severity } },
    alerts,
  };
}

/** A receiver that was told of a fault follows it to its end, whatever its filter says by then. */
function alertsFor(thread: Thread, turn: Turn): NoticedAlert[] {
  const told = new Map(thread.told.map((entry) => [entry.key, entry]));
  const alerts = thread.passing.map((alert): NoticedAlert => ({ ...alert, state: "new" }));
  for (const fault of turn.faults) {
    const known = told.get(fault.key);
    if (fault.ended) {
      if (known) alerts.push({ ...fault, state: "recovered", was: known.severity });
    } else if ((known || wants(turn.receiver, fault)) && !isWithheld(fault, known !== undefined, turn)) {
      alerts.push({ ...fault, state: known?.gist === gistOf(fault) ? "standing" : "new", was: known?.severity });
    }
  }
  return alerts;
}

/** A change of value alone is no news. */
function gistOf({ type, action, revision }: Alert): string {
  return `${type} ${action?.type ?? ""}${revision ?? ""}`;
}

/** A start in the future was stored before the clock was set back. */
function isOver(start: number, ms: number, now: number): boolean {
  return now - start >= ms || start > now;
}

function sameItems<Item>(a: readonly Item[], b: readonly Item[]): boolean {
  return a.length === b.length && a.every((item, index) => item === b[index]);
}
