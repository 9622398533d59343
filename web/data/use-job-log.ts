// Follows one stream of one attempt, asking only for what it has not read yet.

import { useEffect, useMemo, useState } from "preact/hooks";
import { messageOf } from "../../src/base/errors.ts";
import { RefusalError, send } from "./api.ts";
import { pause, useIsLive } from "./broker-jobs.ts";
import { LogText } from "./log-text.ts";

// Each request is a call to the job's site, so a quiet job is asked less often.
const SHORTEST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 5000;

export interface JobLog {
  /** Undefined until the first answer. */
  readonly text?: string;
  readonly isCut?: boolean;
  readonly error?: string;
}

/** `path` has a query already. */
export function useJobLog(path: string, isGrowing: boolean): JobLog {
  const isLive = useIsLive();
  const [, redraw] = useState({});
  const state = useMemo(() => ({ log: new LogText(), shown: {} as JobLog }), [path]);

  async function follow(signal: AbortSignal): Promise<void> {
    const { log } = state;
    let wait = SHORTEST_PAUSE_MS;
    for (let isWanted = true; isWanted && !signal.aborted; await pause(wait)) {
      const before = log.bytes;
      try {
        await readOn(path, log, signal);
        state.shown = { text: log.text, isCut: log.isCut };
        isWanted = isGrowing;
      } catch (error) {
        if (signal.aborted) return;
        state.shown = { ...state.shown, error: messageOf(error) };
        isWanted = !(error instanceof RefusalError && error.status < 500);
      }
      redraw({});
      wait = log.bytes > before ? SHORTEST_PAUSE_MS : Math.min(1.5 * wait, LONGEST_PAUSE_MS);
    }
  }

  useEffect(() => {
    if (!isLive) return;
    const leaving = new AbortController();
    void follow(leaving.signal);
    return () => leaving.abort();
  }, [state, isGrowing, isLive]);
  return state.shown;
}

async function readOn(path: string, log: LogText, signal: AbortSignal): Promise<void> {
  const response = await send(`${path}&offset=${log.bytes}`, { signal });
  const reader = response.body?.getReader();
  for (let part = await reader?.read(); part?.value; part = await reader?.read()) {
    // The next follower starts from `log.bytes`.
    signal.throwIfAborted();
    log.add(part.value);
  }
}
