// Line icons. They are decoration: a word or a label always stands beside them.

import type { VNode } from "preact";

const PATHS = {
  tick: "M3.5 8.5l3 3 6-7",
  exclamation: "M8 3v6M8 12.8v.2",
  cross: "M4 4l8 8M12 4l-8 8",
  cycle: "M13 9a5 5 0 1 1-1.5-4.6L13 6M13 2.5V6H9.5",
  lens: "M7 3a4 4 0 1 0 0 8 4 4 0 0 0 0-8M10 10l3 3",
  pause: "M5.5 4v8M10.5 4v8",
  question: "M5.3 5.5a2.7 2.7 0 1 1 4 2.3C8.4 8.3 8 8.7 8 9.6M8 13v.2",
  info: "M8 7v6M8 3.2v.2",
  dash: "M4 8h8",
  ring: "M8 4.5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7",
  clock: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M8 5v3l2 1.5",
  moon: "M13.5 9.5A6 6 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7",
  sun: "M8 5.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5M8 1v1.5M8 13.5V15M1 8h1.5M13.5 8H15M3 3l1 1M12 12l1 1M3 13l1-1M12 4l1-1",
  leave: "M6 2.5H3v11h3M7 8h7M11 5l3 3-3 3",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
