// What a job must not leave behind on any site of a lab: a process, an allocation, or anything stopped.

import { expect } from "vitest";
import type { Lab } from "./lab.ts";
import { eventually } from "./wait.ts";

export interface LeftoverOptions {
  /** Default: both. */
  readonly sites?: readonly string[];
  /** Such as a host that is powered off or frozen. A site whose controller is among them is not asked for its jobs. */
  readonly skipHosts?: readonly string[];
  /** A broker keeps its relays for a minute. Once it has stopped, none may be left either. */
  readonly brokerIsGone?: boolean;
}

const PS = "ps -e -o user:20=,stat=,pid=,args=";
const OF_A_JOB =
  /slurmstepd|runner(-\w+)?\.cjs (?!porter)|^\S*(srun|salloc|orted|hydra_pmi_proxy|mpiexec\S*|mpirun\S*) /;
const PORTER = /runner(-\w+)?\.cjs porter/;

/** Waits until nothing is left, and names what is if that does not come. */
export function expectNothingLeft(lab: Lab, options: LeftoverOptions = {}): Promise<void> {
  return eventually(async () => expect(await leftovers(lab, options)).toEqual([]));
}

export async function leftovers(lab: Lab, options: LeftoverOptions = {}): Promise<string[]> {
  const { sites = ["alpha", "beta"], skipHosts = [], brokerIsGone = false } = options;
  const hosts = lab.hosts().filter((host) => sites.some((site) => host.startsWith(site)) && !skipHosts.includes(host));
  if (hosts.length === 0) throw new Error(`the lab has no host of ${sites.join(" or ")} to look at`);
  const found = await Promise.all(
    hosts.map(async (host) => {
      const isNode = !host.endsWith("-ctl");
      const jobs = isNode ? [] : lines(await lab.sh(host, "squeue --noheader --format='job %i %j of %u is %T'"));
      const processes = lines(await lab.sh(host, PS)).filter((line) => {
        const [, user = "", state = "", words = ""] = /^(\S+) +(\S+) +\d+ (.*)$/.exec(line) ?? [];
        if (state.startsWith("Z")) return false;
        const isUsers = isNode && user.startsWith("labuser");
        return isUsers || state.startsWith("T") || OF_A_JOB.test(words) || (brokerIsGone && PORTER.test(words));
      });
      return [...jobs, ...processes].map((line) => `${host}: ${line}`);
    }),
  );
  return found.flat();
}

function lines(text: string): string[] {
  return text.split("\n").filter((line) => line !== "");
}
