// The daemons' own log, on standard error. What happened to nodes is an event, not a log line.

import { oneLine } from "./text.ts";

export const LOG_LEVELS = ["debug", "info", "warn", "error"] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

export interface Log {
  debug(message: string): void;
  info(message: string): void;
  warn(message: string): void;
  error(message: string): void;
}

export const silentLog: Log = { debug() {}, info() {}, warn() {}, error() {} };

/** One plain line for each message of at least that level. */
export function standardErrorLog(least: LogLevel): Log {
  const writer = (level: LogLevel) => (message: string) => {
    if (LOG_LEVELS.indexOf(level) < LOG_LEVELS.indexOf(least)) return;
    process.stderr.write(`${new Date().toISOString()} ${level} ${oneLine(message, 4000)}\n`);
  };
  return { debug: writer("debug"), info: writer("info"), warn: writer("warn"), error: writer("error") };
}

/** True for the 1st, 2nd, 4th, 8th... time that something happens, so that a flood cannot fill the log. */
export function isWorthLogging(count: number): boolean {
  return Number.isInteger(Math.log2(count));
}
