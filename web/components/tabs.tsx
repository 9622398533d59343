// The pages that share one place in the top bar.

import type { VNode } from "preact";
import { place } from "../frame/location.ts";

const TABS = {
  History: [
    ["/history", "Metrics"],
    ["/history/jobs", "Batch jobs"],
  ],
  Sites: [
    ["/sites", "All sites"],
    ["/sites/subclusters", "Sub-clusters"],
    ["/sites/network", "Network"],
    ["/sites/probes", "MPI probes"],
  ],
} as const;

export function Tabs({ of }: { of: keyof typeof TABS }): VNode {
  const tabs: readonly (readonly [path: string, label: string])[] = TABS[of];
  const [current] = tabs.findLast(([path]) => `${place.value.path}/`.startsWith(`${path}/`)) ?? [];
  return (
    <nav class="tabs" aria-label={of}>
      {tabs.map(([path, label]) => (
        <a key={path} href={`#${path}`} aria-current={path === current ? "page" : undefined}>
          {label}
        </a>
      ))}
    </nav>
  );
}
