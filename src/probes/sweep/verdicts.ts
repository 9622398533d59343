// The verdict on each node of a group, once the rounds are over. Pure. What cannot be told is never blame.

import { compressHostlist } from "../../base/hostlist.ts";
import { oneLine } from "../../base/text.ts";
import type { BadLink, SweptNode } from "../../contracts/probe-sweep.ts";
import { type BadTest, type Evidence, partnersIn, STRIKES } from "./evidence.ts";
import { ROLES } from "./pair-test.ts";

/** More slow nodes than this are likelier to be other hardware than to be faulty. */
const LARGEST_SLOW_SHARE = 1 / 4;

type Verdict = Omit<SweptNode, "node" | "speed" | "usual">;

const ONE_OF_MANY: Verdict = {
  verdict: "unclear",
  message: "slower than the rest, but so many are that it may be other hardware, or noise",
};

export function judgeNodes(evidence: Evidence): SweptNode[] {
  const { nodes } = evidence.group;
  const isOnlySlower = (node: string): boolean => {
    const bad = evidence.isBlamed(node) ? evidence.strikesOf(node) : doubtsOf(evidence, node);
    return bad.length > 0 && bad.every(({ isRelative }) => isRelative) && !evidence.hasPassed(node);
  };
  const slower = new Set(nodes.filter(isOnlySlower));
  const areTooMany = slower.size > Math.max(1, LARGEST_SLOW_SHARE * nodes.length);
  return nodes.map((node) => {
    const verdict = areTooMany && slower.has(node) ? ONE_OF_MANY : verdictOf(evidence, node);
    return { node, ...verdict, speed: evidence.best.get(node), usual: evidence.usual };
  });
}

export function badLinks(evidence: Evidence): BadLink[] {
  return evidence.doubtfulLinks().flatMap((tests) => {
    const last = tests.at(-1);
    if (last === undefined || tests.length < STRIKES) return [];
    return [{ nodes: [last.first, last.second], message: oneLine(last.fault) }];
  });
}

function verdictOf(evidence: Evidence, node: string): Verdict {
  if (evidence.isBlamed(node)) return blame(evidence.strikesOf(node), node);
  const last = doubtsOf(evidence, node).at(-1);
  if (last !== undefined) {
    return { verdict: "unclear", message: oneLine(last.fault), ...detailsOf(last) };
  }
  if (evidence.hasPassed(node) && evidence.openRoles(node).length === 0)
    return { verdict: "passed", message: "passed" };
  const missed = evidence.missedTestsOf(node).at(-1)?.outcome;
  return { verdict: "untested", message: missed?.kind === "not-run" ? missed.cause : "no sound partner was idle" };
}

/** One failure among slow runs may be chance. */
function blame(strikes: readonly BadTest[], node: string): Verdict {
  const failures = strikes.filter(({ outcome }) => outcome.kind === "failed");
  const isBroken = 2 * failures.length > strikes.length;
  const last = isBroken ? failures.at(-1) : strikes.findLast(({ outcome }) => outcome.kind === "ran");
  const partners = compressHostlist(partnersIn(strikes, node));
  const message = `${isBroken ? "fails" : "is slow"} with ${partners}, which pass with others: ${last?.fault}`;
  return { verdict: isBroken ? "broken" : "slow", message: oneLine(message), ...detailsOf(last) };
}

function doubtsOf(evidence: Evidence, node: string): BadTest[] {
  return ROLES.flatMap((role) => evidence.doubtsOf(node, role));
}

function detailsOf(test: BadTest | undefined): Pick<Verdict, "stage" | "output"> {
  return test?.outcome.kind === "failed" ? { stage: test.outcome.stage, output: test.outcome.output } : {};
}
