// How Drover talks with a plugin's process: in the line protocol, or as Nagios would.

import type { ToPlugin } from "../../contracts/plugin-protocol.ts";

/** The plugin has broken a rule, and is ended for it. The message reads on from its name: `printed ...`. */
export class Misconduct extends Error {}

/** What the plugin has said, whatever its dialect. */
export interface Hearer {
  publish(type: string, payload: unknown): void;
  done(id: number, result: string | undefined): void;
  failed(id: number, error: string): void;
  /** A line of its standard error. */
  remark(text: string): void;
}

export interface Dialect {
  readonly argv: readonly string[];
  /** The line to write. */
  encode(request: ToPlugin): string;
  /** Throws Misconduct. */
  line(text: string): void;
  errorLine(text: string): void;
}
