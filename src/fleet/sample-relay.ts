// Carries the requests for samples that the head's plugins make of nodes.

import type { Clock } from "../base/clock.ts";
import { FASTEST_REQUEST_MS, SAMPLE } from "../contracts/impact.ts";
import type { SampleRequest } from "../contracts/plugins.ts";
import type { AskNode } from "../contracts/requests.ts";

const ANSWER_MS = 30_000;

/** An analyzer may ask at every message that it sees. A repeat within a second is not carried. */
export function sampleRelay(ask: AskNode, clock: Clock) {
  const recent = new Set<string>();
  let since = 0;
  return async (node: string, request: SampleRequest, asker: string): Promise<void> => {
    if (clock.monotonic() - since >= FASTEST_REQUEST_MS) {
      recent.clear();
      since = clock.monotonic();
    }
    const key = `${asker} ${node} ${request.sensor} ${(request.every ?? request.for) === undefined}`;
    if (recent.has(key)) return;
    recent.add(key);
    await ask(node, SAMPLE, { ...request, asker: `head's ${asker}` }, ANSWER_MS);
  };
}
