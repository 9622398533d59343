// State that the stream does not carry, kept current: fetched after events and actions, and every few seconds.

import { actionsTaken } from "./actions.ts";
import { useCell } from "./cell.ts";
import { useArrivals } from "./use-events.ts";
import { type Resource, useResource } from "./use-resource.ts";

const REFRESH_MS = 5000;

/** `eventTypes` are those that go with a change, or their starts. `everyMs` slows a costly request. */
export function useCurrent<Body>(path: string, eventTypes: readonly string[], everyMs = REFRESH_MS): Resource<Body> {
  // Each round redraws the caller, so no timer is needed, and a page that hears nothing asks nothing.
  const period = Math.floor(Date.now() / Math.max(everyMs, REFRESH_MS));
  return useResource<Body>(path, [useArrivals(eventTypes), useCell(actionsTaken), period]);
}
