// Text to syntax tree, by recursive descent. No tree that it returns is too deep to walk recursively.

import { Lexer } from "./lexer.ts";
import { MAX_NESTING } from "./limits.ts";
import {
  type BinaryOperator,
  type Definition,
  type Link,
  type Literal,
  type Node,
  type NodeOf,
  PRECEDENCE,
} from "./syntax.ts";

const HINTS: ReadonlyMap<string, string> = new Map([
  ["`=`", " (to compare, write ==)"],
  ["`and`", " (write &&)"],
  ["`or`", " (write ||)"],
]);

export function parseExpression(text: string): Node {
  const parser = new Parser(text);
  const node = parser.expression();
  parser.expect("end", "an operator or the end of the text");
  return node;
}

export function parseAd(text: string): NodeOf<"ad"> {
  const parser = new Parser(text);
  const node = parser.ad();
  parser.expect("end", "nothing after the ad");
  return node;
}

function isBinaryOperator(token: string): token is BinaryOperator {
  return Object.hasOwn(PRECEDENCE, token);
}

class Parser {
  private readonly lexer: Lexer;
  private depth = 0;

  constructor(text: string) {
    this.lexer = new Lexer(text);
  }

  expression(): Node {
    this.descend();
    const node = this.conditional(this.binary(1));
    this.depth--;
    return node;
  }

  ad(): NodeOf<"ad"> {
    const { start } = this.lexer;
    this.expect("[", "`[` to open an ad");
    const definitions: Definition[] = [];
    while (!this.accept("]")) {
      definitions.push(this.definition());
      if (this.lexer.token !== "]") this.expect(";", "`;` or `]`");
      while (this.lexer.token === ";") this.lexer.advance();
    }
    return { kind: "ad", definitions, start, end: this.lexer.previousEnd };
  }

  expect(token: string, wanted = `\`${token}\``): void {
    if (!this.accept(token)) this.unexpected(wanted);
  }

  private definition(): Definition {
    const { start } = this.lexer;
    const name = this.name();
    this.expect("=");
    const value = this.expression();
    return { name, value, start, end: value.end };
  }

  private conditional(condition: Node): Node {
    if (!this.accept("?")) return condition;
    const { start } = condition;
    if (this.accept(":")) {
      const fallback = this.expression();
      return { kind: "default", value: condition, fallback, loose: true, start, end: fallback.end };
    }
    const whenTrue = this.expression();
    this.expect(":");
    const whenFalse = this.expression();
    return { kind: "conditional", condition, whenTrue, whenFalse, start, end: whenFalse.end };
  }

  private binary(weakest: number): Node {
    let first = this.unary();
    for (;;) {
      let operator = this.lexer.token;
      if (!isBinaryOperator(operator) || PRECEDENCE[operator] < weakest) return first;
      const level = PRECEDENCE[operator];
      const links: Link[] = [];
      while (isBinaryOperator(operator) && PRECEDENCE[operator] === level) {
        this.lexer.advance();
        links.push({ operator, operand: this.binary(level + 1) });
        operator = this.lexer.token;
      }
      first = { kind: "chain", first, links, start: first.start, end: this.lexer.previousEnd };
    }
  }

  private unary(): Node {
    const { token: operator, start } = this.lexer;
    if (operator !== "-" && operator !== "+" && operator !== "!" && operator !== "~") return this.postfix();
    this.descend();
    this.lexer.advance();
    const operand = this.unary();
    this.depth--;
    return { kind: "unary", operator, operand, start, end: operand.end };
  }

  private postfix(): Node {
    const { depth } = this;
    let node = this.primary();
    for (let outer = this.suffix(node); outer !== undefined; outer = this.suffix(node)) {
      this.descend();
      node = outer;
    }
    this.depth = depth;
    return node;
  }

  private suffix(base: Node): Node | undefined {
    const { start } = base;
    if (this.accept(".")) return { kind: "select", base, name: this.name(), start, end: this.lexer.previousEnd };
    if (this.accept("[")) {
      const index = this.expression();
      this.expect("]");
      return { kind: "subscript", base, index, start, end: this.lexer.previousEnd };
    }
    if (!this.accept("?:")) return undefined;
    this.descend();
    const fallback = this.unary();
    this.depth--;
    return { kind: "default", value: base, fallback, loose: false, start, end: fallback.end };
  }

  private primary(): Node {
    const { token, start, end } = this.lexer;
    switch (token) {
      case "literal":
        return this.literal(this.lexer.literal);
      case "true":
      case "false":
        return this.literal(token === "true");
      case "undefined":
        return this.literal(undefined);
      case "error":
        this.lexer.advance();
        return { kind: "error", start, end };
      case "name": {
        const name = this.name();
        if (!this.accept("(")) return { kind: "attribute", name, absolute: false, start, end };
        return { kind: "call", name, args: this.sequence(")"), start, end: this.lexer.previousEnd };
      }
      case ".":
        this.lexer.advance();
        return { kind: "attribute", name: this.name(), absolute: true, start, end: this.lexer.previousEnd };
      case "(": {
        this.lexer.advance();
        const inner = this.expression();
        this.expect(")");
        return { kind: "parentheses", inner, start, end: this.lexer.previousEnd };
      }
      case "{":
        this.lexer.advance();
        return { kind: "list", items: this.sequence("}"), start, end: this.lexer.previousEnd };
      case "[":
        return this.ad();
      default:
        return this.unexpected("a value");
    }
  }

  private literal(value: Literal): Node {
    const { start, end } = this.lexer;
    this.lexer.advance();
    return { kind: "literal", value, start, end };
  }

  private sequence(close: string): Node[] {
    const nodes: Node[] = [];
    if (this.accept(close)) return nodes;
    do nodes.push(this.expression());
    while (this.accept(","));
    this.expect(close, `\`,\` or \`${close}\``);
    return nodes;
  }

  private name(): string {
    const { name } = this.lexer;
    this.expect("name", "an attribute name");
    return name;
  }

  private accept(token: string): boolean {
    if (this.lexer.token !== token) return false;
    this.lexer.advance();
    return true;
  }

  private descend(): void {
    if (++this.depth > MAX_NESTING) this.lexer.fail(`nested more than ${MAX_NESTING} deep`);
  }

  private unexpected(wanted: string): never {
    const found = this.lexer.describe();
    return this.lexer.fail(`expected ${wanted}, found ${found}${HINTS.get(found.toLowerCase()) ?? ""}`);
  }
}
