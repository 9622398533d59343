// Syntax tree to closures. Parsed ads live here too: they hold compiled expressions, and expressions hold them.

import { keyOf, lowerCase } from "./bytes.ts";
import { withFixedPattern } from "./functions/patterns.ts";
import { conditional, SPECIAL_FORMS } from "./functions/special-forms.ts";
import { builtinNamed } from "./functions/table.ts";
import { LimitExceeded, MAX_TEXT } from "./limits.ts";
import { BINARY, UNARY } from "./operators.ts";
import { follow, lookup, rootOf, select, subscript } from "./scope.ts";
import type { Definition, Node, NodeOf } from "./syntax.ts";
import { ABSENT, ClassAd, ERROR, type Evaluation, type Evaluator, truthOf, type Value } from "./values.ts";

export function compile(node: Node): Evaluator {
  const constant = constantOf(node);
  if (constant !== ABSENT) return () => constant;
  switch (node.kind) {
    case "literal":
      return () => node.value;
    case "error":
      return () => ERROR;
    case "parentheses":
      return compile(node.inner);
    case "attribute":
      return compileAttribute(node, true);
    case "select":
      return compileSelect(node);
    case "subscript": {
      const base = compileBase(node.base);
      const index = compile(node.index);
      return (scope, evaluation) => subscript(base(scope, evaluation), index(scope, evaluation), evaluation);
    }
    case "call":
      return compileCall(node);
    case "list": {
      const items = node.items.map(compile);
      return (scope, evaluation) => evaluateAll(items, scope, evaluation);
    }
    case "ad": {
      const attributes = attributesOf(node);
      return (scope) => new ParsedAd(attributes, node.end - node.start, scope);
    }
    case "unary": {
      const apply = UNARY[node.operator];
      const operand = compile(node.operand);
      return (scope, evaluation) => apply(operand(scope, evaluation));
    }
    case "chain":
      return compileChain(node);
    case "default": {
      const value = compile(node.value);
      const fallback = compile(node.fallback);
      return (scope, evaluation) => value(scope, evaluation) ?? fallback(scope, evaluation);
    }
    case "conditional":
      return conditional(compile(node.condition), compile(node.whenTrue), compile(node.whenFalse));
  }
}

/** The value of a literal, or of a flat list of them. */
export function constantOf(node: Node): Value | typeof ABSENT {
  if (node.kind === "literal") return node.value;
  if (node.kind !== "list" || !node.items.every((item) => item.kind === "literal")) return ABSENT;
  return node.items.map((item) => item.value);
}

function evaluateAll(evaluators: readonly Evaluator[], scope: ClassAd, evaluation: Evaluation): Value[] {
  return evaluators.map((evaluator) => evaluator(scope, evaluation));
}

function compileAttribute(node: NodeOf<"attribute">, whole: boolean): Evaluator {
  const find = lookup(node.name, whole);
  return node.absolute ? (scope, evaluation) => find(rootOf(scope, evaluation), evaluation) : find;
}

function compileBase(node: Node): Evaluator {
  return node.kind === "attribute" ? compileAttribute(node, false) : compile(node);
}

function compileSelect({ base, name }: NodeOf<"select">): Evaluator {
  const evaluateBase = compileBase(base);
  const find = lookup(name, true);
  const inGeneral: Evaluator = (scope, evaluation) => select(evaluateBase(scope, evaluation), find, evaluation);
  if (base.kind !== "attribute" || !/^(other|target)$/i.test(base.name)) return inGeneral;
  const key = keyOf(name);
  return (scope, evaluation) => {
    const { other } = evaluation;
    if (!evaluation.isOtherPlain || scope !== evaluation.my || other === undefined) return inGeneral(scope, evaluation);
    const value = other.read(key, name, evaluation);
    return value === ABSENT ? find(other, evaluation) : value;
  };
}

function compileChain(node: NodeOf<"chain">): Evaluator {
  const first = compile(node.first);
  const links = node.links.map(({ operator, operand }) => ({ apply: BINARY[operator], operand: compile(operand) }));
  const operator = node.links[0]?.operator;
  const stopsEarly = operator === "&&" || operator === "||";
  const decisive = operator === "||";
  return (scope, evaluation) => {
    let value = first(scope, evaluation);
    // By index, since an iterator is slow until the code is hot.
    for (let at = 0; at < links.length; at++) {
      const { apply, operand } = links[at] as (typeof links)[number];
      if (stopsEarly && truthOf(value) === decisive) return decisive;
      value = apply(value, operand(scope, evaluation));
    }
    return value;
  };
}

function compileCall(node: NodeOf<"call">): Evaluator {
  const key = lowerCase(node.name);
  const special = SPECIAL_FORMS.get(key);
  if (special !== undefined) return special(node.args, compile) ?? (() => ERROR);
  const builtin = builtinNamed(key);
  const args = node.args.map(compile);
  const fixedPattern = key === "regexp" ? withFixedPattern(node.args, args) : undefined;
  if (fixedPattern !== undefined) return fixedPattern;
  if (builtin === undefined) {
    return (scope, evaluation) => {
      const extra = evaluation.functions?.get(key);
      return extra ? extra(evaluateAll(args, scope, evaluation), evaluation.other) : ERROR;
    };
  }
  if (args.length < builtin.least || args.length > builtin.most) return () => ERROR;
  return (scope, evaluation) => {
    const result = builtin.call(evaluateAll(args, scope, evaluation), evaluation);
    if (typeof result !== "string") return result;
    if (result.length > MAX_TEXT) throw new LimitExceeded(`a string grows beyond ${MAX_TEXT} characters`);
    evaluation.spend(result.length);
    return result;
  };
}

export interface Attribute {
  readonly name: string;
  /** May be left out for a constant. */
  readonly syntax: Node | undefined;
  /**
   * The length of its text, and some for the call. No value is remembered, so each use of a value has paid for it,
   * and operators that take time in proportion to their operands need no accounting of their own.
   */
  readonly cost: number;
  readonly constant: Value | typeof ABSENT;
  /** Compiled when first read: a match reads few of an ad's attributes. */
  evaluator: Evaluator | undefined;
}

export const REFERENCE_COST = 10;

export function attributeOf({ name, value: syntax }: Definition): Attribute {
  const cost = REFERENCE_COST + syntax.end - syntax.start;
  return { name, syntax, cost, constant: constantOf(syntax), evaluator: undefined };
}

export function readAttribute(attribute: Attribute, ad: ClassAd, evaluation: Evaluation): Value | typeof ABSENT {
  evaluation.spend(attribute.cost);
  if (attribute.constant !== ABSENT || attribute.syntax === undefined) return attribute.constant;
  attribute.evaluator ??= compile(attribute.syntax);
  return follow(attribute.evaluator, ad, evaluation);
}

function attributesOf(node: NodeOf<"ad">): ReadonlyMap<string, Attribute> {
  return new Map(node.definitions.map((definition) => [lowerCase(definition.name), attributeOf(definition)]));
}

class ParsedAd extends ClassAd {
  constructor(
    private readonly attributes: ReadonlyMap<string, Attribute>,
    readonly weight: number,
    readonly parent: ClassAd | undefined,
  ) {
    super();
  }

  names(): readonly string[] {
    return Array.from(this.attributes.values(), (attribute) => attribute.name);
  }

  read(key: string, _name: string, evaluation: Evaluation): Value | typeof ABSENT {
    const attribute = this.attributes.get(key);
    return attribute === undefined ? ABSENT : readAttribute(attribute, this, evaluation);
  }

  syntaxOf(name: string): Node | undefined {
    return this.attributes.get(lowerCase(name))?.syntax;
  }
}

export function adFromSyntax(node: NodeOf<"ad">): ClassAd {
  return new ParsedAd(attributesOf(node), node.end - node.start, undefined);
}
