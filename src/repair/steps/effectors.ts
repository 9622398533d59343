// The effectors that act on this machine. Their work is loaded with the first request.

import { CLEAR_JOBS, PERFORM_STEP, STOP_MACHINE, type StepRequest } from "../../contracts/steps.ts";
import type { Effector } from "../../plugins/plugin.ts";
import type { Performer, PerformerOptions } from "./performer.ts";

export interface StepEffectors {
  readonly performStep: Effector<StepRequest>;
  readonly clearJobs: Effector<{ jobs: string[] }>;
  readonly stopMachine: Effector<{ how: "reboot" | "shutdown" }>;
}

export function stepEffectors(options: PerformerOptions): StepEffectors {
  let loading: Promise<Performer> | undefined;
  const performer = (): Promise<Performer> => {
    loading ??= import("./performer.ts").then(({ Performer }) => new Performer(options));
    return loading;
  };
  const effector = { kind: "effector", produces: [] } as const;
  return {
    performStep: { ...effector, ...PERFORM_STEP, perform: async (request) => (await performer()).perform(request) },
    clearJobs: { ...effector, ...CLEAR_JOBS, perform: async ({ jobs }) => (await performer()).clearJobs(jobs) },
    stopMachine: { ...effector, ...STOP_MACHINE, perform: async ({ how }) => (await performer()).stopMachine(how) },
  };
}
