// A job's attempts, the latest first, each with its place and its stages.

import type { VNode } from "preact";
import { oneLine, plural } from "../../../src/base/text.ts";
import type { StageOutcome } from "../../../src/contracts/attempt.ts";
import type { AttemptView } from "../../../src/contracts/broker.ts";
import { Panel } from "../../components/panel.tsx";
import { Time } from "../../components/time.tsx";
import { brokerJobLink } from "../../frame/location.ts";
import { Elapsed, type Look, LookBadge } from "./job-parts.tsx";

const OUTCOMES: Readonly<Record<AttemptView["outcome"], { look: Look; word: string }>> = {
  open: { look: ["repairing", "cycle"], word: "under way" },
  exited: { look: ["ok", "tick"], word: "ran to its end" },
  shallow: { look: ["critical", "cross"], word: "failed before the program started" },
  deep: { look: ["critical", "cross"], word: "failed after the program had started" },
  withdrawn: { look: ["unknown", "dash"], word: "withdrawn before it ran" },
  cancelled: { look: ["unknown", "dash"], word: "cancelled" },
};

const STAGE_LOOKS: Readonly<Record<StageOutcome["status"], Look>> = {
  running: ["repairing", "cycle"],
  ok: ["ok", "tick"],
  warning: ["warning", "exclamation"],
  failed: ["critical", "cross"],
  skipped: ["unknown", "dash"],
};

export function Attempts({ attempts }: { attempts: readonly AttemptView[] }): VNode {
  // The parts of one set stay together, with the lead first.
  const setOf = ({ number, part }: AttemptView): number => part?.lead ?? number;
  const ordered = attempts.toSorted((a, b) => setOf(b) - setOf(a) || (a.part?.index ?? 0) - (b.part?.index ?? 0));
  return (
    <Panel title="Attempts">
      <ol class="rows">
        {ordered.map((attempt) => (
          <Attempt key={attempt.number} attempt={attempt} />
        ))}
      </ol>
    </Panel>
  );
}

function Attempt({ attempt }: { attempt: AttemptView }): VNode {
  const { number, site, queue, subCluster, batchId, hosts, outcome, reason, startedAt, endedAt, stages } = attempt;
  const { part, guestOf, performanceLoss, overtakes } = attempt;
  const place = [
    part && `${part.index === 0 ? "the lead" : `part ${part.index + 1}`} of ${part.count}, ${plural(part.cpus, "CPU")}`,
    `queue ${queue}`,
    subCluster && `sub-cluster ${subCluster}`,
    batchId && `batch job ${batchId}`,
    hosts && `on ${oneLine(hosts, 200)}`,
    overtakes && "overtaking batch jobs",
  ];
  return (
    <li class="item">
      <div class="item-head">
        <b>
          Attempt {number} at {site}
        </b>
        <LookBadge {...OUTCOMES[outcome]} />
        <span class="tools muted">
          <Elapsed from={startedAt} to={endedAt} />
        </span>
      </div>
      <p class="muted">{place.filter(Boolean).join(" · ")}</p>
      {guestOf && (
        <p>
          In the slot of job <a href={brokerJobLink(guestOf)}>{guestOf}</a>
          {performanceLoss !== undefined && `, which gives up ${performanceLoss}% of its speed`}
        </p>
      )}
      {reason && <p>{reason}</p>}
      <ol class="job-steps stages" aria-label={`Stages of attempt ${number}`}>
        {stages.map((stage) => (
          <Stage key={stage.stage} outcome={stage} isOver={outcome !== "open"} />
        ))}
      </ol>
    </li>
  );
}

function Stage({
  outcome: { stage, status, message, time },
  isOver,
}: {
  outcome: StageOutcome;
  isOver: boolean;
}): VNode {
  // A runner that died with its node has left its last stage open.
  const wasCut = isOver && status === "running";
  return (
    <li>
      <Time time={time} />
      <LookBadge look={wasCut ? ["unknown", "question"] : STAGE_LOOKS[status]} word={wasCut ? "cut short" : status} />
      <p>
        <b>{stage}</b> {message}
      </p>
    </li>
  );
}
