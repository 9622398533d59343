// How the site-wide parts of repair bear on the plans of nodes. repairs.ts says what each of these means.

import type { Parking } from "./plan.ts";
import type { Trials, VerificationJobs } from "./repairs.ts";

export class Influences {
  readonly reviews: (() => void)[] = [];
  readonly suspensions: ((node: string) => string | undefined)[] = [];
  readonly delays: ((node: string) => string | undefined)[] = [];
  readonly parkings: ((node: string) => Parking | undefined)[] = [];
  jobs: VerificationJobs | undefined;
  trials: Trials | undefined;

  review(): void {
    for (const review of this.reviews) review();
  }

  whySuspended(node: string): string | undefined {
    return firstAnswer(this.suspensions, node);
  }

  whyDelayed(node: string): string | undefined {
    return firstAnswer(this.delays, node);
  }

  parkingOf(node: string): Parking | undefined {
    return firstAnswer(this.parkings, node);
  }
}

function firstAnswer<T>(sources: readonly ((node: string) => T | undefined)[], node: string): T | undefined {
  for (const source of sources) {
    const answer = source(node);
    if (answer !== undefined) return answer;
  }
  return undefined;
}
