// A dotted name, such as a key or a message type. In a narrow column it breaks after its dots.

import type { VNode } from "preact";

export function Dotted({ name }: { name: string }): VNode {
  const parts = name.split(/(?<=\.)/);
  return <code>{parts.flatMap((part, index) => [part, <wbr key={index} />])}</code>;
}
