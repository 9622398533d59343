// A roll-out: its canaries, the stage that it has reached, and what it waits for or why it ended.

import type { VNode } from "preact";
import { formatDuration } from "../../../src/base/units.ts";
import type { PluginRollout, PluginStanding } from "../../../src/contracts/plugin-api.ts";
import { Hosts } from "../../components/hostlist.tsx";
import { Icon } from "../../components/icon.tsx";
import { Sentence } from "../../components/prose.tsx";
import { Badge } from "../../components/status.tsx";
import { Time } from "../../components/time.tsx";
import { formatNumber } from "../../data/format.ts";
import { countOf, isUnderWay } from "../../data/plugins.ts";

const PHASES = {
  canary: { status: "repairing", word: "rolling out" },
  soak: { status: "repairing", word: "rolling out" },
  done: { status: "ok", word: "rolled out" },
  stopped: { status: "critical", word: "roll-out stopped" },
  cancelled: { status: "info", word: "roll-out cancelled" },
} as const;

interface Props {
  rollout: PluginRollout;
  standings: readonly PluginStanding[];
}

export function Rollout({ rollout, standings }: Props): VNode {
  const { phase, version, target, message, actor, startedAt, endedAt, canaries } = rollout;
  return (
    <div class="rollout">
      <div class="item-head">
        <Badge {...PHASES[phase]} />
        <b>
          Version {version} ({target})
        </b>
        <span class="muted">
          by {actor}, {endedAt ? "ended" : "begun"} <Time time={endedAt ?? startedAt} age />
        </span>
      </div>
      <p class={phase === "stopped" ? "reason alarm" : "reason"}>
        <Sentence text={message} />
      </p>
      {isUnderWay(rollout) && <Stages rollout={rollout} standings={standings} />}
      {!isUnderWay(rollout) && canaries && (
        <p class="muted">
          Canaries: <Hosts hostlist={canaries} />
        </p>
      )}
    </div>
  );
}

function Stages({ rollout: { phase, version, target, canaries, soakSeconds }, standings }: Props): VNode {
  const assigned = standings.filter((standing) => standing.version === version);
  const running = assigned.filter(({ state }) => state === "running");
  const stages = [
    {
      name: "canaries",
      note: (
        <>
          <Hosts hostlist={canaries} />: {formatNumber(countOf(running))} of {formatNumber(countOf(assigned))} running
        </>
      ),
    },
    { name: "soak", note: `${formatDuration(soakSeconds * 1000)} without a fault` },
    { name: "release", note: target },
  ];
  const current = phase === "canary" ? 0 : 1;
  return (
    <div class="ladder">
      <ol aria-label="Stages">
        {stages.map(({ name, note }, index) => {
          const { look, icon } = lookOf(index - current);
          return (
            <li key={name} class={`rung ${look}`} aria-current={index === current ? "step" : undefined}>
              <Icon name={icon} />
              <p>
                <b>{name}</b>
              </p>
              <p class="muted">{note}</p>
            </li>
          );
        })}
      </ol>
    </div>
  );
}

function lookOf(stagesAhead: number): { look: string; icon: "tick" | "cycle" | "ring" } {
  if (stagesAhead < 0) return { look: "passed", icon: "tick" };
  return stagesAhead === 0 ? { look: "running", icon: "cycle" } : { look: "ahead", icon: "ring" };
}
