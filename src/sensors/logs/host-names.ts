// Which node a host name in a log means. Letter case does not matter, and either side may lack its domain.

import { isIP } from "node:net";

export const withoutDomain = (host: string): string => (isIP(host) ? host : (host.split(".")[0] ?? host));

export class HostNames {
  private readonly whole = new Map<string, string>();
  /** Undefined where several nodes differ only in their domain. */
  private readonly short = new Map<string, string | undefined>();

  constructor(nodes: Iterable<string>) {
    for (const node of new Set(nodes)) {
      const short = withoutDomain(node.toLowerCase());
      this.whole.set(node.toLowerCase(), node);
      this.short.set(short, this.short.has(short) ? undefined : node);
    }
  }

  nodeOf(host: string): string | undefined {
    const name = host.toLowerCase();
    return this.whole.get(name) ?? this.whole.get(withoutDomain(name)) ?? this.short.get(name);
  }
}
