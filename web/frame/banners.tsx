// What nobody should miss, whichever page is open.

import type { ComponentChildren, VNode } from "preact";
import type { HeatStatus } from "../../src/contracts/power.ts";
import { ResumeRepairs } from "../components/pause.tsx";
import { Sentence } from "../components/prose.tsx";
import { Mark } from "../components/status.tsx";
import { Deadline, Time } from "../components/time.tsx";
import { useSite } from "../data/live.ts";
import { useSiteWork } from "../data/site-work.ts";

const HEAT_HEADLINES: Readonly<Record<HeatStatus["stage"], string | undefined>> = {
  normal: undefined,
  hot: "The site is too hot.",
  stopped: "Heat emergency.",
  "shut-down": "Heat emergency.",
};

export function Banners(): VNode {
  const { simulated } = useSite().status;
  const { repairs, power } = useSiteWork();
  const { paused, cutOff } = repairs.body ?? {};
  const heat = power.body?.heat;
  return (
    <div class="banners">
      {simulated && (
        <Banner name="Simulated cluster" tone="info">
          <strong>Simulated cluster.</strong> Its nodes and faults are made up. No real machine is touched.
        </Banner>
      )}
      {heat && heat.stage !== "normal" && (
        <Banner
          name="Heat emergency"
          tone={heat.stage === "hot" ? "warning" : "critical"}
          tools={<a href="#/power">Heat and power</a>}
        >
          <strong>{HEAT_HEADLINES[heat.stage]}</strong> <Sentence text={heat.explanation} />{" "}
          {heat.shutdownAt && (
            <strong>
              Shutdown: <Deadline time={heat.shutdownAt} />.
            </strong>
          )}
        </Banner>
      )}
      {cutOff && (
        <Banner name="Head cut off" tone="critical">
          <strong>The head may be cut off from the nodes,</strong> so it takes none of them for dead: {cutOff}
        </Banner>
      )}
      {paused && (
        <Banner name="Repairs paused" tone="warning" tools={<ResumeRepairs />}>
          <strong>Repairs are paused</strong> by {paused.actor} since <Time time={paused.since} />
          {paused.reason && `: ${paused.reason}`}
        </Banner>
      )}
    </div>
  );
}

interface BannerProps {
  name: string;
  tone: "info" | "warning" | "critical";
  tools?: VNode;
  children: ComponentChildren;
}

function Banner({ name, tone, tools, children }: BannerProps): VNode {
  return (
    <section class={`notice banner is-${tone}`} aria-label={name}>
      <Mark status={tone} />
      <p>{children}</p>
      {tools}
    </section>
  );
}
