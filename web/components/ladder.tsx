// A node's repair ladders: for each check the steps that were tried, the one that runs, and those ahead.

import type { VNode } from "preact";
import type { NodeRepair, Rung } from "../../src/contracts/repair.ts";
import { statusOfRepair } from "../data/repairs.ts";
import { Icon, type IconName } from "./icon.tsx";
import { Badge } from "./status.tsx";
import { Deadline } from "./time.tsx";

const ICONS: Readonly<Record<Rung["state"], IconName>> = {
  tried: "ring",
  skipped: "dash",
  running: "cycle",
  waiting: "clock",
  ahead: "ring",
};

export function PhaseBadge({ repair }: { repair: NodeRepair }): VNode {
  return <Badge status={statusOfRepair(repair)} word={repair.phase.replaceAll("-", " ")} />;
}

export function Ladder({ repair: { ladder, deadline, held } }: { repair: NodeRepair }): VNode {
  const checks = [...new Set(ladder.map(({ check }) => check))];
  return (
    <>
      {checks.map((check) => (
        <div key={check} class="ladder">
          <b>{check}</b>
          <ol aria-label={`Steps for ${check}`}>
            {ladder
              .filter((rung) => rung.check === check)
              .map((rung, index) => (
                <Step key={index} rung={rung} deadline={deadline} held={held} />
              ))}
          </ol>
        </div>
      ))}
    </>
  );
}

function Step({ rung, deadline, held }: { rung: Rung; deadline: string | null; held: boolean }): VNode {
  const { step, state, tries, maxTries, note } = rung;
  if (step === "hold") {
    return (
      <li class={held ? "rung reached" : "rung ahead"} aria-current={held ? "step" : undefined}>
        <Icon name="pause" />
        <p>
          <b>hold</b> for a person
        </p>
      </li>
    );
  }
  const current = state === "running" || state === "waiting";
  return (
    <li class={`rung ${state}`} aria-current={current ? "step" : undefined}>
      <Icon name={ICONS[state]} />
      <p>
        <b>{step}</b> {held && state === "ahead" ? "not tried" : state}
        {tries > 0 && maxTries > 1 && `, ${tries} of ${maxTries} tries`}
        {state === "running" && deadline && (
          <>
            , <Deadline time={deadline} />
          </>
        )}
      </p>
      {note && <p class="muted">{note}</p>}
    </li>
  );
}
