// What an agent does for verification jobs. The work is loaded on first use.

import type { Clock } from "../base/clock.ts";
import { packagePath } from "../base/package.ts";
import { type CommandPolicy, permit } from "../checks/command-policy.ts";
import { END_JOB, type JobRequest, LOCATE_DROVER, RUN_JOB } from "../contracts/verification-requests.ts";
import type { Effector, Plugin } from "../plugins/plugin.ts";
import { Machine } from "../sensors/node/machine.ts";

export function verificationEffectors(clock: Clock, policy: () => CommandPolicy): Plugin[] {
  let current: AbortController | undefined;
  const endCurrent = (): void => current?.abort();

  const ownProgram = (): string[] => [process.execPath, packagePath("dist/drover.js")];

  const locate: Effector<null> = { kind: "effector", ...LOCATE_DROVER, produces: [], perform: ownProgram };
  const run: Effector<JobRequest> = {
    kind: "effector",
    ...RUN_JOB,
    produces: [],
    async perform({ argv, selftest, timeoutMs }) {
      endCurrent();
      current = new AbortController();
      const { signal } = current;
      const { runNodeJob } = await import("../repair/verification/node-job.ts");
      const [name = "", ...words] = selftest ? [...ownProgram(), "selftest", ...argv] : argv;
      // The agent's own code is no command of the head's choosing.
      if (selftest) return await runNodeJob({ program: name, words, timeoutMs, cwd: "/" }, signal);
      const machine = new Machine("/", clock);
      const { program, options } = await permit(name, policy(), machine).finally(() => machine.close());
      return await runNodeJob({ program, words, timeoutMs, ...options }, signal);
    },
    close: endCurrent,
  };
  const end: Effector<null> = { kind: "effector", ...END_JOB, produces: [], perform: endCurrent };
  return [locate, run, end];
}
