// `drover-hpc/plugin`: write a plugin in TypeScript or JavaScript. Each function serves Drover until its input ends.

import { divertStandardOutput, serve } from "./session.ts";
import type { Analyzer, Effector, Parameters, Sensor } from "./types.ts";

export type * from "./types.ts";

// Before the plugin's own code runs, since that may print.
if (process.argv[1]?.endsWith("plugin.mjs")) divertStandardOutput();

export function sensor<const P extends Parameters>(definition: Sensor<P>): void {
  serve("sensor", definition as Sensor);
}

export function analyzer<const P extends Parameters>(definition: Analyzer<P>): void {
  serve("analyzer", definition as Analyzer);
}

export function effector<const P extends Parameters>(definition: Effector<P>): void {
  serve("effector", definition as Effector);
}
