// `runner.cjs span-host`: serves a part's runner on another host of its allocation, over the standard streams.

import { systemClock } from "../../base/clock.ts";
import { AttemptFolder } from "../attempt-folder.ts";
import { listenForSignals } from "../interruptions.ts";
import { JobProcesses } from "../job-processes.ts";
import { Host } from "./host.ts";
import { Link, type LinkEnd } from "./link.ts";

/** Returns when the runner says goodbye or is lost, and nothing of the job is left on this host. */
export async function serveHost(attemptFolder: string, silenceMs: number): Promise<void> {
  const processes = new JobProcesses(new AttemptFolder(attemptFolder), systemClock);
  const host = new Host(process.env, systemClock);
  const hasRunToEnd = await new Promise<boolean>((resolve) => {
    const { stdin: input, stdout: output } = process;
    const onEnd = (end: LinkEnd) => resolve(end.kind === "goodbye" && !!end.outcome && "exitCode" in end.outcome);
    const link = new Link({ input, output, serves: host.calls, clock: systemClock, silenceMs, onEnd });
    const stop = (message: string): void => {
      link.goodbye({ fault: { kind: "lost", parts: [], message } });
      resolve(false);
    };
    // Ranks get their signals through mpiexec.
    listenForSignals(stop, () => {});
  });
  await host.close();
  await processes.end();
  // Otherwise the runner has yet to collect them. In an allocation that is being ended, it can start no step to do this.
  if (!hasRunToEnd) await host.removeCopies();
  processes.close();
}
