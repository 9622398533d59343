// The syntax tree. It keeps positions, spelling, order and repeated attributes, so that tools can point at the source.

import { InputError } from "../base/errors.ts";
import type { Real } from "./real.ts";

/** Offsets into the source text; `end` is exclusive. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

export type Literal = number | bigint | Real | string | boolean | undefined;
export type UnaryOperator = "+" | "-" | "!" | "~";

export const PRECEDENCE = {
  "||": 1,
  "&&": 2,
  "|": 3,
  "^": 4,
  "&": 5,
  "==": 6,
  "!=": 6,
  is: 6,
  isnt: 6,
  "<": 7,
  "<=": 7,
  ">": 7,
  ">=": 7,
  "<<": 8,
  ">>": 8,
  ">>>": 8,
  "+": 9,
  "-": 9,
  "*": 10,
  "/": 10,
  "%": 10,
} as const;
export type BinaryOperator = keyof typeof PRECEDENCE;

export interface Link {
  readonly operator: BinaryOperator;
  readonly operand: Node;
}

export interface Definition extends Span {
  readonly name: string;
  readonly value: Node;
}

export type Node = Span &
  (
    | { readonly kind: "literal"; readonly value: Literal }
    | { readonly kind: "error" }
    | { readonly kind: "attribute"; readonly name: string; readonly absolute: boolean }
    | { readonly kind: "select"; readonly base: Node; readonly name: string }
    | { readonly kind: "subscript"; readonly base: Node; readonly index: Node }
    | { readonly kind: "call"; readonly name: string; readonly args: readonly Node[] }
    | { readonly kind: "list"; readonly items: readonly Node[] }
    | { readonly kind: "ad"; readonly definitions: readonly Definition[] }
    | { readonly kind: "parentheses"; readonly inner: Node }
    | { readonly kind: "unary"; readonly operator: UnaryOperator; readonly operand: Node }
    // Operators of one precedence, applied from the left. Flat, so that a long `a || b || ...` is not a deep tree.
    | { readonly kind: "chain"; readonly first: Node; readonly links: readonly Link[] }
    // `a ?: b` binds tighter than any operator; the `loose` spelling `a ? : b` binds like the conditional.
    | { readonly kind: "default"; readonly value: Node; readonly fallback: Node; readonly loose: boolean }
    | { readonly kind: "conditional"; readonly condition: Node; readonly whenTrue: Node; readonly whenFalse: Node }
  );

export type NodeOf<Kind extends Node["kind"]> = Extract<Node, { readonly kind: Kind }>;

export function childrenOf(node: Node): readonly Node[] {
  switch (node.kind) {
    case "literal":
    case "error":
    case "attribute":
      return [];
    case "select":
      return [node.base];
    case "subscript":
      return [node.base, node.index];
    case "call":
      return node.args;
    case "list":
      return node.items;
    case "ad":
      return node.definitions.map((definition) => definition.value);
    case "parentheses":
      return [node.inner];
    case "unary":
      return [node.operand];
    case "chain":
      return [node.first, ...node.links.map((link) => link.operand)];
    case "default":
      return [node.value, node.fallback];
    case "conditional":
      return [node.condition, node.whenTrue, node.whenFalse];
  }
}

/** Line and column of an offset, both counted from 1. */
export function positionOf(text: string, offset: number): { readonly line: number; readonly column: number } {
  const lines = text
    .slice(0, offset)
    .replace(/^\ufeff/, "")
    .split("\n");
  return { line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 };
}

export class ClassAdSyntaxError extends InputError {
  readonly line: number;
  readonly column: number;
  /** What is wrong, without the place. */
  override readonly cause: string;

  constructor(text: string, offset: number, cause: string) {
    const { line, column } = positionOf(text, offset);
    super(`line ${line}, column ${column}: ${cause}`);
    this.line = line;
    this.column = column;
    this.cause = cause;
  }
}
