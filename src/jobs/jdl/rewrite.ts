// Copies a syntax tree with some of its nodes replaced.

import type { Node } from "../../classad/syntax.ts";

/** `replace` sees each node before its children; what it gives is not looked into. */
export function rewrite(node: Node, replace: (node: Node) => Node | undefined): Node {
  const replacement = replace(node);
  if (replacement !== undefined) return replacement;
  const inner = (child: Node): Node => rewrite(child, replace);
  switch (node.kind) {
    case "literal":
    case "error":
    case "attribute":
      return node;
    case "select":
      return { ...node, base: inner(node.base) };
    case "subscript":
      return { ...node, base: inner(node.base), index: inner(node.index) };
    case "call":
      return { ...node, args: node.args.map(inner) };
    case "list":
      return { ...node, items: node.items.map(inner) };
    case "ad":
      return { ...node, definitions: node.definitions.map((each) => ({ ...each, value: inner(each.value) })) };
    case "parentheses":
      return { ...node, inner: inner(node.inner) };
    case "unary":
      return { ...node, operand: inner(node.operand) };
    case "chain":
      return {
        ...node,
        first: inner(node.first),
        links: node.links.map((link) => ({ ...link, operand: inner(link.operand) })),
      };
    case "default":
      return { ...node, value: inner(node.value), fallback: inner(node.fallback) };
    case "conditional":
      return {
        ...node,
        condition: inner(node.condition),
        whenTrue: inner(node.whenTrue),
        whenFalse: inner(node.whenFalse),
      };
  }
}
