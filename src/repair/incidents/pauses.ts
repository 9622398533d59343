// What to do next about a partition that is paused for an incident, given how the batch system has it now. Pure.

import type { Pause } from "./incident.ts";

export interface PauseSituation {
  /** As just read; undefined if there is no such partition. */
  readonly actual: string | undefined;
  readonly incidentClosed: boolean;
  /** Another incident has it paused. */
  readonly shared: boolean;
  /** Drover may act unasked. */
  readonly mayAct: boolean;
}

export interface PauseDecision {
  readonly pause: Pause;
  /** It is sent only once `pause` is stored. */
  readonly command?: "up" | "down";
  readonly news?: { readonly type: string; readonly text: string; readonly actor?: string };
}

export function decidePause(pause: Pause, situation: PauseSituation): PauseDecision | undefined {
  const { actual, incidentClosed, shared, mayAct } = situation;
  const isWanted = !incidentClosed && pause.endedBy === undefined;
  switch (pause.state) {
    case "pausing":
      if (actual === "down" && (pause.sent || shared)) return paused(pause);
      // One that is up after a command may have been resumed by a person since, so the command is not repeated.
      if (actual !== "up" || pause.sent) return left(pause, actual);
      if (!isWanted) return { pause: { ...pause, state: "resumed" } };
      return mayAct || pause.actor !== null ? { pause: { ...pause, sent: true }, command: "down" } : undefined;
    case "paused":
    case "resuming":
      if (pause.state === "resuming" && actual === "up") return resumed(pause, "is resumed");
      if (actual !== "down") return left(pause, actual);
      if (isWanted) return undefined;
      if (shared) return resumed(pause, "stays paused for another incident");
      return mayAct || pause.endedBy !== undefined
        ? { pause: { ...pause, state: "resuming" }, command: "up" }
        : undefined;
    default:
      return undefined;
  }
}

function paused(pause: Pause): PauseDecision {
  const text = `partition ${pause.name} is paused${pause.actor === null ? "" : ` for ${pause.actor}`}: no job starts in it`;
  return { pause: { ...pause, state: "paused" }, news: { type: "paused", text, actor: pause.actor ?? undefined } };
}

function resumed(pause: Pause, outcome: string): PauseDecision {
  const news = { type: "resumed", text: `partition ${pause.name} ${outcome}`, actor: pause.endedBy };
  return { pause: { ...pause, state: "resumed" }, news };
}

function left(pause: Pause, actual: string | undefined): PauseDecision {
  const text = `partition ${pause.name} is ${actual ?? "gone"}, which is not Drover's doing, so it is left alone`;
  return { pause: { ...pause, state: "left" }, news: { type: "left", text } };
}
