// What an expression reads and calls, found without evaluating it.

import { lowerCase } from "./bytes.ts";
import { childrenOf, type Node } from "./syntax.ts";

type Path = readonly string[];

function pathOf(node: Node): Path | undefined {
  if (node.kind === "attribute") return [node.name];
  if (node.kind === "parentheses") return pathOf(node.inner);
  if (node.kind === "select") return pathOf(node.base)?.concat(node.name);
  if (node.kind === "subscript" && node.index.kind === "literal" && typeof node.index.value === "string") {
    return pathOf(node.base)?.concat(node.index.value);
  }
  return undefined;
}

/** The constant attribute paths, as spelt, each once. Names that an ad inside the expression defines are left out. */
export function referencesOf(root: Node): readonly Path[] {
  const paths = new Map<string, Path>();
  const visit = (node: Node, enclosing: readonly ReadonlySet<string>[]): void => {
    const path = pathOf(node);
    if (path !== undefined) {
      const head = lowerCase(path[0] ?? "");
      if (!enclosing.some((names) => names.has(head))) paths.set(path.join("\0"), path);
      return;
    }
    const defined = node.kind === "ad" ? new Set(node.definitions.map(({ name }) => lowerCase(name))) : undefined;
    const inner = defined === undefined ? enclosing : [...enclosing, defined];
    for (const child of childrenOf(node)) visit(child, inner);
  };
  visit(root, []);
  return [...paths.values()];
}

/** The names of the functions called, as spelt, each once. */
export function functionsOf(root: Node): readonly string[] {
  const names = new Set<string>();
  const visit = (node: Node): void => {
    if (node.kind === "call") names.add(node.name);
    for (const child of childrenOf(node)) visit(child);
  };
  visit(root);
  return [...names];
}
