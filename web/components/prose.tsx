// The head's own words, which are written for a terminal.

import type { VNode } from "preact";

/** Sets the commands that the text names as code. All else stays as it is. */
export function Prose({ text }: { text: string }): VNode {
  const parts = text.split(/`(drover [^`]+)`/);
  return <>{parts.map((part, index) => (index % 2 === 0 ? part : <code key={index}>{part}</code>))}</>;
}

/** For a clause that does not start with a name. */
export function Sentence({ text }: { text: string }): VNode {
  return <Prose text={`${text.charAt(0).toUpperCase()}${text.slice(1)}${text.endsWith(".") ? "" : "."}`} />;
}
