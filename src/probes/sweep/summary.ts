// A sweep's verdicts as a status, one line and a list of findings. Pure.

import { compressHostlist } from "../../base/hostlist.ts";
import { oneLine, plural } from "../../base/text.ts";
import type { SweepResult, SweptNode } from "../../contracts/probe-sweep.ts";
import { PROBE_LIMITS, type ProbeFinding, type ProbeStatus } from "../../contracts/probes.ts";

export type Findings = Omit<SweepResult, "status" | "summary" | "findings">;

type Verdict = SweptNode["verdict"];

export function summarise(found: Findings): SweepResult {
  const having = (verdict: Verdict): SweptNode[] => found.nodes.filter((node) => node.verdict === verdict);
  const [broken, slow, unclear] = [having("broken"), having("slow"), having("unclear")];
  const [passed, untested] = [having("passed"), having("untested")];
  const nonePass = passed.length === 0;
  const noneRan = untested.length === found.nodes.length;
  const doubt: ProbeStatus = nonePass ? "CRITICAL" : "WARNING";
  const findings = [
    ...broken.map(({ node, message, stage }) => finding("broken", "CRITICAL", `${node} ${message}`, stage)),
    ...slow.map(({ node, message }) => finding("slow", "WARNING", `${node} ${message}`)),
    ...found.links.map(({ nodes, message }) => {
      return finding("link", "WARNING", `${nodes.join(" and ")} pass with others, but not together: ${message}`);
    }),
    ...byMessage(unclear, (nodes, message) =>
      finding("unclear", doubt, `cannot tell whether ${nodes} is at fault: ${message}`),
    ),
    ...byMessage(untested, (nodes, message) =>
      finding("untested", noneRan ? "UNKNOWN" : "OK", `${nodes} not tested: ${message}`),
    ),
  ].slice(0, PROBE_LIMITS.findings);

  if (noneRan) {
    const cause = findings[0]?.message ?? "the batch system lists no node";
    return { status: "UNKNOWN", summary: oneLine(`no pair of nodes could be tested; ${cause}`), findings, ...found };
  }
  const parts = [
    broken.length > 0 && `${namesOf(broken)} ${broken.length === 1 ? "breaks" : "break"} MPI`,
    slow.length > 0 && `${namesOf(slow)} ${slow.length === 1 ? "slows" : "slow"} MPI`,
    found.links.length > 0 && plural(found.links.length, "bad link"),
    unclear.length > 0 && `${nonePass ? "no pair passes, so it " : ""}cannot tell about ${namesOf(unclear)}`,
    `${plural(passed.length, "node")} passed in ${plural(found.rounds, "round")}`,
    untested.length > 0 && `${untested.length} not tested`,
  ];
  const status = (["CRITICAL", "WARNING"] as const).find((grave) => findings.some((one) => one.status === grave));
  return { status: status ?? "OK", summary: oneLine(parts.filter(Boolean).join("; ")), findings, ...found };
}

function namesOf(nodes: readonly SweptNode[]): string {
  return oneLine(compressHostlist(nodes.map(({ node }) => node)), 120);
}

function finding(code: string, status: ProbeStatus, message: string, stage?: string): ProbeFinding {
  return { code, status, message: oneLine(message, PROBE_LIMITS.message), stage };
}

/** One finding for all the nodes that share a message, the commonest first. */
function byMessage(
  nodes: readonly SweptNode[],
  make: (names: string, message: string) => ProbeFinding,
): ProbeFinding[] {
  const sharing = new Map<string, SweptNode[]>();
  for (const node of nodes) {
    const others = sharing.get(node.message) ?? [];
    sharing.set(node.message, others);
    others.push(node);
  }
  return [...sharing].sort(([, a], [, b]) => b.length - a.length).map(([message, all]) => make(namesOf(all), message));
}
