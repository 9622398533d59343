// What plugins on the head have said about the site's queues. Each value lapses unless it is said again, so that a
// monitor which has fallen silent leaves nothing behind.

import type { Clock } from "../../base/clock.ts";
import type { Log } from "../../base/log.ts";
import { oneLine } from "../../base/text.ts";
import {
  type AdAttribute,
  ATTRIBUTES_TYPE,
  type AttributesMessage,
  adAttribute,
  attributesMessage,
  MAX_ATTRIBUTES,
} from "../../contracts/ad-attributes.ts";
import { type Envelope, HEAD } from "../../contracts/envelope.ts";

const MAX_COMPLAINTS = 100;

export class PluginAttributes {
  private readonly kept = new Map<string, { readonly attribute: AdAttribute; readonly until: number }>();
  private readonly complaints = new Set<string>();

  constructor(
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  take({ sender, payload }: Pick<Envelope, "sender" | "payload">): void {
    const { data: message, error } = attributesMessage.safeParse(payload);
    // One node must not be able to draw the site's jobs, or turn them away.
    if (sender !== HEAD) this.complain("it counts only from a plugin on the head");
    else if (message) this.keep(message);
    else this.complain(`${error.issues[0]?.path.join(".")} ${error.issues[0]?.message}`);
  }

  private keep(message: AttributesMessage): void {
    const { values, queue = null, subcluster: subCluster = null, lasting } = message;
    const until = this.clock.monotonic() + lasting * 1000;
    this.dropLapsed();
    for (const [name, value] of Object.entries(values)) {
      const key = JSON.stringify([name.toLowerCase(), queue, subCluster]);
      this.kept.delete(key);
      if (value === null) continue;
      const { data: attribute, error: fault } = adAttribute.safeParse({ name, value, queue, subCluster });
      if (!attribute) this.complain(`${name}: ${fault.issues[0]?.message}`);
      else if (this.kept.size >= MAX_ATTRIBUTES) this.complain(`there are more than ${MAX_ATTRIBUTES} attributes`);
      else this.kept.set(key, { attribute, until });
    }
  }

  current(): AdAttribute[] {
    this.dropLapsed();
    return Array.from(this.kept.values(), ({ attribute }) => attribute);
  }

  private dropLapsed(): void {
    const now = this.clock.monotonic();
    for (const [key, { until }] of this.kept) if (until <= now) this.kept.delete(key);
  }

  /** Once for each cause, since a plugin repeats itself every round. */
  private complain(cause: string): void {
    if (this.complaints.has(cause) || this.complaints.size >= MAX_COMPLAINTS) return;
    this.complaints.add(cause);
    this.log.warn(`${ATTRIBUTES_TYPE} is ignored: ${oneLine(cause)}`);
  }
}

/** Of one ad. What is said of its own queue or sub-cluster goes before what is said of all. */
export function attributesFor(all: readonly AdAttribute[], queue: string, subCluster: string) {
  const narrowness = (attribute: AdAttribute): number =>
    2 * Number(attribute.queue !== null) + Number(attribute.subCluster !== null);
  const fitting = all
    .filter((attribute) => (attribute.queue ?? queue) === queue && (attribute.subCluster ?? subCluster) === subCluster)
    .sort((a, b) => narrowness(a) - narrowness(b));
  const byName = new Map(fitting.map(({ name, value }) => [name.toLowerCase(), [name, value] as const]));
  return Object.fromEntries(byName.values());
}
