// Runs of verification jobs, a line each.

import type { VNode } from "preact";
import type { VerificationRun } from "../../src/contracts/verification.ts";
import { queryString } from "../data/api.ts";
import { useCurrent } from "../data/use-current.ts";
import { nodeLink } from "../frame/location.ts";
import { Badge } from "./status.tsx";
import { Time } from "./time.tsx";

const LATEST = 6;

export const RUN_STATUS = {
  running: "verifying",
  passed: "ok",
  failed: "critical",
  aborted: "info",
  skipped: "info",
} as const;

/** The site's, or one node's. Newest first. */
export function useVerificationRuns(node?: string): readonly VerificationRun[] {
  const path = `/verifications${queryString({ node, limit: LATEST })}`;
  return useCurrent<VerificationRun[]>(path, ["repair", "verification", "operator.test"]).body ?? [];
}

export function VerificationRuns({ runs, hideNode }: { runs: readonly VerificationRun[]; hideNode?: boolean }): VNode {
  return (
    <ul class="rows checks">
      {runs.map(({ id, node, state, message, actor, startedAt }) => (
        <li key={id}>
          <Badge status={RUN_STATUS[state]} word={state} />
          <Time time={startedAt} />
          <p>
            {!hideNode && (
              <a class="hostlist" href={nodeLink(node)}>
                {node}
              </a>
            )}{" "}
            {message}
          </p>
          <span class="muted">{actor === null ? "by Drover" : `by ${actor}`}</span>
        </li>
      ))}
    </ul>
  );
}
