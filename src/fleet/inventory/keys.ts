// Patterns of keys, and which keys rightly differ from node to node.

import { InputError } from "../../base/errors.ts";
import { matchesWildcard } from "../../base/wildcard.ts";

export type KeyTest = (key: string) => boolean;

const MAX_PATTERNS = 20;
const PER_NODE = /^address\.|[._](serial|uuid|guid|mac|ip|address|addresses|hostname)$/i;

/** A pattern covers the keys that it matches and those below them, in any letter case. */
export function covers(pattern: string, key: string): boolean {
  const [wanted, found] = [pattern.toLowerCase(), key.toLowerCase()];
  return matchesWildcard(wanted, found) || matchesWildcard(`${wanted}.*`, found);
}

export function splitPatterns(typed: string): string[] {
  const patterns = typed.split(",").flatMap((pattern) => pattern.trim() || []);
  if (patterns.length === 0 || patterns.length > MAX_PATTERNS) {
    throw new InputError(`key: expected from 1 to ${MAX_PATTERNS} keys, such as bios,nic.*.firmware`);
  }
  return patterns;
}

/** Every node has much the same keys, so the test remembers its answers. It is for one query. */
function remembering(test: KeyTest): KeyTest {
  const answers = new Map<string, boolean>();
  return (key) => {
    const answer = answers.get(key) ?? test(key);
    answers.set(key, answer);
    return answer;
  };
}

/** Without patterns, every key. */
export function keysNamed(typed: string | undefined): KeyTest {
  if (typed === undefined) return () => true;
  const patterns = splitPatterns(typed);
  return remembering((key) => patterns.some((pattern) => covers(pattern, key)));
}

export function perNodeKeys(morePatterns: readonly string[]): KeyTest {
  return remembering((key) => PER_NODE.test(key) || morePatterns.some((pattern) => covers(pattern, key)));
}
