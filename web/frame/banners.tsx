// What nobody should miss, whichever page is open.

import type { ComponentChildren, VNode } from "preact";
import type { HeatStatus } from "../../src/contracts/power.ts";
import { ResumeRepairs } from "../components/pause.tsx";
import { Mark } from "../components/status.tsx";
import { Deadline, Time } from "../components/time.tsx";
import { formatNodeCount, formatNumber } from "../data/format.ts";
import { useSite } from "../data/live.ts";
import { useSiteWork } from "../data/site-work.ts";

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
      {heat && heat.stage !== "normal" && <HeatBanner heat={heat} />}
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

function HeatBanner({ heat: { stage, hot, watched, shutdownAt } }: { heat: HeatStatus }): VNode {
  const census = `${formatNumber(hot)} of ${formatNodeCount(watched)} are too hot.`;
  return (
    <Banner
      name="Heat emergency"
      tone={stage === "hot" ? "warning" : "critical"}
      tools={<a href="#/power">Heat and power</a>}
    >
      <strong>{stage === "hot" ? "The site is too hot." : "Heat emergency."}</strong>{" "}
      {stage === "shut-down" ? "The nodes are shut down, and stay off until a person powers them on." : census}{" "}
      {stage === "stopped" && "No job starts. "}
      {shutdownAt && (
        <strong>
          Shutdown: <Deadline time={shutdownAt} />.
        </strong>
      )}
    </Banner>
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
