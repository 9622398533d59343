// Whether a queue's access rules admit a virtual organisation.

import { matchesWildcard } from "../../base/wildcard.ts";

/** `vo` is a name, or a group or role such as /atlas/Role=production. */
export function admits(rules: readonly string[], vo: string): boolean {
  const member = groupOf(vo);
  const isDenial = (rule: string): boolean => /^deny:/i.test(rule);
  if (rules.some((rule) => isDenial(rule) && covers(rule.slice("deny:".length), member))) return false;
  const grants = rules.filter((rule) => !isDenial(rule));
  return grants.length === 0 || grants.some((rule) => covers(rule, member));
}

/** As a path in lower case, without the parts that say nothing. */
function groupOf(name: string): string {
  const path = name
    .trim()
    .toLowerCase()
    .replace(/\/(role|capability)=null/g, "");
  return path.startsWith("/") ? path : `/${path}`;
}

function covers(rule: string, member: string): boolean {
  if (/^\s*(all|(vo:)?\*)\s*$/i.test(rule)) return true;
  const name = rule.trim().replace(/^(vo|voms|fqan):\s*/i, "");
  // A rule for a whole VO covers its groups and roles.
  const pattern = groupOf(name.startsWith("/") ? name : `${name}/*`);
  return matchesWildcard(pattern, member) || pattern === `${member}/*`;
}
