// Pairs of nodes whose MPI the test plays.

import type { PairOutcome } from "../../src/probes/sweep/pair-test.ts";

export const MAIN_PARTITION = { name: "main", state: "up", isDefault: true, nodes: 0, maxSeconds: null };

export const PAIR_FAILS: PairOutcome = {
  kind: "failed",
  stage: "launch",
  cause: "launch: 2 ranks exited with status 1",
  output: "no route to host",
  flavour: "openmpi",
};

/** At a share of the sound speed. */
export function pairRuns(share = 1, latencyUs = 2): PairOutcome {
  return { kind: "ran", speed: { latencyUs, bandwidthBytesPerSecond: share * 2 ** 33 }, flavour: "openmpi" };
}
