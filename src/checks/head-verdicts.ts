// Turns the verdicts of external plugins on the head into findings: about the node that each names, or about the site.

import type { Clock } from "../base/clock.ts";
import { carries, HEAD } from "../contracts/envelope.ts";
import { FINDINGS } from "../contracts/findings.ts";
import { CHECK_RESULT, checksOf, type VerdictSource } from "../contracts/plugins.ts";
import type { Analyzer, PluginContext } from "../plugins/plugin.ts";
import { PluginVerdicts } from "./plugin-verdicts.ts";

// Findings are repeated before this has passed, so it matters only once their plugin is gone.
const VALID_AT_LEAST_MS = 60_000;
const VALID_FOR_ROUNDS = 3;

export class HeadVerdicts {
  readonly analyzer: Analyzer;
  private sources: readonly VerdictSource[] = [];
  /** By node, or HEAD. A subject has only the checks that have been said of it. */
  private readonly subjects = new Map<string, { readonly verdicts: PluginVerdicts; readonly ids: Set<string> }>();

  constructor(
    private readonly clock: Clock,
    private readonly intervalMs: () => number,
    isNode: (name: string) => boolean,
    /** Those that have a finding of that id already, as they may from before the head's restart. */
    private readonly subjectsWith: (id: string) => readonly string[] = () => [],
  ) {
    this.analyzer = {
      kind: "analyzer",
      name: "plugin-checks",
      consumes: [CHECK_RESULT.name],
      produces: [FINDINGS],
      consume: (envelope, context) => {
        if (envelope.sender !== HEAD || !carries(envelope, CHECK_RESULT)) return;
        const { node = HEAD, ...verdict } = envelope.payload;
        if (node !== HEAD && !isNode(node)) return;
        const id = envelope.type.slice(CHECK_RESULT.name.length + 1);
        const { verdicts, ids } = this.subjectOf(node);
        ids.add(id);
        verdicts.take(id, verdict);
        this.publish(context, node, id);
      },
      conclude: (context) => {
        for (const [subject, { verdicts, ids }] of this.subjects) {
          if (subject !== HEAD && !isNode(subject)) continue;
          for (const id of ids) if (verdicts.isDueThisRound(id)) this.publish(context, subject, id);
        }
      },
    };
  }

  setSources(sources: readonly VerdictSource[]): void {
    const before = this.sources.flatMap(checksOf);
    const wanted = sources.flatMap(checksOf);
    this.sources = sources;
    // A finding that is not repeated is withdrawn as ok, and a broken plugin must not clear a fault.
    for (const id of wanted.filter((one) => !before.includes(one))) {
      for (const subject of this.subjectsWith(id)) this.subjectOf(subject).ids.add(id);
    }
    for (const { verdicts, ids } of this.subjects.values()) {
      verdicts.setSources(sources);
      for (const id of ids) if (!wanted.includes(id)) ids.delete(id);
    }
  }

  private subjectOf(name: string): { readonly verdicts: PluginVerdicts; readonly ids: Set<string> } {
    let subject = this.subjects.get(name);
    if (!subject) {
      subject = { verdicts: new PluginVerdicts(this.clock), ids: new Set() };
      subject.verdicts.setSources(this.sources);
      this.subjects.set(name, subject);
    }
    return subject;
  }

  private publish(context: PluginContext, subject: string, id: string): void {
    const { status, message } = this.subjectOf(subject).verdicts.verdictOf(id);
    const standsMs = this.sources.find((source) => checksOf(source).includes(id))?.validMs ?? 0;
    const validMs = standsMs + Math.max(VALID_FOR_ROUNDS * this.intervalMs(), VALID_AT_LEAST_MS);
    context.publish(FINDINGS, {
      node: subject === HEAD ? undefined : subject,
      results: [{ id, status, message }],
      validMs,
    });
  }
}
