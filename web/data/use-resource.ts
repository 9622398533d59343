// Fetches one API path for a component, again after each reconnection, and again whenever `version` changes.

import { useEffect, useMemo, useState } from "preact/hooks";
import { messageOf } from "../../src/base/errors.ts";
import { request } from "./api.ts";
import { useSite } from "./live.ts";

/** Neither is set while it loads. Both are set when a refresh has failed. */
export interface Resource<Body> {
  readonly body?: Body;
  readonly error?: string;
}

export function useResource<Body>(path: string, version: readonly unknown[] = []): Resource<Body> {
  const { epoch } = useSite();
  const [, redraw] = useState({});
  const state = useMemo(() => ({ resource: {} as Resource<Body>, busy: false, outdated: false }), [path]);

  // One request at a time, so that answers keep their order and a slow head gets no backlog.
  async function refresh(): Promise<void> {
    state.outdated = true;
    if (state.busy) return;
    state.busy = true;
    while (state.outdated) {
      state.outdated = false;
      try {
        state.resource = { body: await request<Body>(path) };
      } catch (error) {
        state.resource = { body: state.resource.body, error: messageOf(error) };
      }
      redraw({});
    }
    state.busy = false;
  }

  useEffect(() => void refresh(), [state, epoch, ...version]);
  return state.resource;
}

/** For a path that moves on with time. While the `subject` is the same, an answer stays until the next has come. */
export function useSteadyResource<Body>(path: string, subject: string): Resource<Body> {
  const resource = useResource<Body>(path);
  const last = useMemo(() => ({ resource }), [subject]);
  if (resource.body !== undefined || resource.error !== undefined) last.resource = resource;
  return last.resource;
}
