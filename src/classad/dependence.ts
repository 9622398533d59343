// What of the other ad an expression's value depends on, found without evaluating it.

import { lowerCase } from "./bytes.ts";
import { constantOf } from "./compile.ts";
import { SPECIAL_FORMS } from "./functions/special-forms.ts";
import { builtinNamed } from "./functions/table.ts";
import { SCOPES } from "./scope.ts";
import { childrenOf, type Node } from "./syntax.ts";
import { ABSENT, type ClassAd } from "./values.ts";

/** What a question looks at: an attribute, by its name in lower case, or only whether that list has a word. */
export interface Aspect {
  readonly key: string;
  readonly word?: string;
}

const OTHER = /^(other|target)$/i;

/**
 * The aspects of the other ad that alone decide the value while `my` stays the same; undefined where that cannot be
 * told. The expression stands in `my`, or in an other ad that has no attribute called `other` or `target`.
 */
export function aspectsOf(syntax: Node, my: ClassAd, standsIn: "my" | "other"): Aspect[] | undefined {
  const aspects = new Map<string, Aspect>();
  const nameIn = (node: Node): { readonly ad: "my" | "other"; readonly key: string } | undefined => {
    if (node.kind !== "attribute" && node.kind !== "select") return undefined;
    const key = lowerCase(node.name);
    if (SCOPES.has(key)) return undefined;
    if (node.kind === "attribute") return { ad: standsIn, key };
    const { base } = node;
    if (base.kind !== "attribute" || !OTHER.test(base.name) || my.syntaxOf(base.name)) return undefined;
    return { ad: standsIn === "my" ? "other" : "my", key };
  };
  const reads = (node: Node, word?: string): boolean => {
    const name = nameIn(node);
    if (name?.ad === "other") aspects.set(JSON.stringify([name.key, word]), { key: name.key, word });
    return name !== undefined && (name.ad === "other" || isConstant(my, name.key));
  };
  const isPlain = (node: Node): boolean => {
    if (node.kind === "attribute" || node.kind === "select") return reads(node);
    if (node.kind !== "call") return node.kind !== "ad" && childrenOf(node).every(isPlain);
    const key = lowerCase(node.name);
    const [word, list] = node.args;
    if (key === "member" && node.args.length === 2 && word?.kind === "literal" && list && nameIn(list)) {
      return reads(list, typeof word.value === "string" ? word.value : undefined);
    }
    return isPure(key) && node.args.every(isPlain);
  };
  return isPlain(syntax) ? [...aspects.values()] : undefined;
}

function isConstant(ad: ClassAd, key: string): boolean {
  const syntax = ad.syntaxOf(key);
  return syntax === undefined || constantOf(syntax) !== ABSENT;
}

function isPure(key: string): boolean {
  if (key === "ifthenelse") return true;
  return key !== "random" && !SPECIAL_FORMS.has(key) && builtinNamed(key) !== undefined;
}
