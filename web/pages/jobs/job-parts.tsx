// What the pages of the broker's jobs share.

import type { VNode } from "preact";
import { plural } from "../../../src/base/text.ts";
import { formatDuration, formatSize } from "../../../src/base/units.ts";
import type { JobState, JobSummary } from "../../../src/contracts/broker.ts";
import { Confirmation, DialogButton } from "../../components/action.tsx";
import { Icon, type IconName } from "../../components/icon.tsx";
import { DeadEnd, Meter } from "../../components/panel.tsx";
import { request } from "../../data/api.ts";
import { jobPath } from "../../data/broker-jobs.ts";
import { useSite } from "../../data/live.ts";
import type { Progress } from "../../data/submit-job.ts";

/** The status whose colour it takes, and its shape. */
export type Look = readonly [status: string, icon: IconName];

export const STATE_LOOKS: Readonly<Record<JobState, Look>> = {
  submitted: ["unknown", "ring"],
  waiting: ["warning", "clock"],
  scheduled: ["verifying", "clock"],
  running: ["repairing", "cycle"],
  done: ["ok", "tick"],
  aborted: ["critical", "cross"],
  cancelled: ["unknown", "dash"],
};

export function lookOf({ state, exitCode, unknown }: JobSummary): Look {
  if (unknown) return ["unknown", "question"];
  return state === "done" && exitCode !== 0 ? ["critical", "exclamation"] : STATE_LOOKS[state];
}

export function LookBadge({ look: [status, icon], word }: { look: Look; word: string }): VNode {
  return (
    <span class={`badge is-${status}`}>
      <Icon name={icon} />
      {word}
    </span>
  );
}

export function StateBadge({ job }: { job: JobSummary }): VNode {
  const word = `${job.unknown ? "last seen " : ""}${job.state}${job.exitCode ? `, exit ${job.exitCode}` : ""}`;
  return <LookBadge look={lookOf(job)} word={word} />;
}

/** Until now, if it has not ended. */
export function Elapsed({ from, to }: { from: string; to: string | null }): VNode {
  const { now } = useSite();
  const ms = (to === null ? now : Date.parse(to)) - Date.parse(from);
  return <span>{ms < 1000 ? "<1s" : formatDuration(ms)}</span>;
}

export function CommandLine({ of }: { of: { executable: string; arguments: readonly string[] } }): VNode {
  const quoted = (word: string): string =>
    /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
  return <code class="command">{[of.executable, ...of.arguments].map(quoted).join(" ")}</code>;
}

export function TransferMeter({ doing, bytes, totalBytes }: Progress): VNode {
  return (
    <div class="transfer">
      <p>
        {doing}: {formatSize(bytes)} of {formatSize(totalBytes)}
      </p>
      <Meter percent={totalBytes === 0 ? 100 : (100 * bytes) / totalBytes} />
    </div>
  );
}

export function CancelButton({ id, of }: { id: string; of: "job" | "group" }): VNode {
  async function cancel(): Promise<string> {
    const { length } = await request<JobSummary[]>(`${jobPath(id)}/cancel`, "POST");
    return length === 0 ? `The ${of} was over already.` : `Cancelling ${plural(length, "job")}.`;
  }
  return (
    <DialogButton label={`Cancel ${of}`} forUsers>
      <Confirmation title={`Cancel ${of}`} heading={`Cancel the ${of} ${id}?`} back="Keep it" act={cancel} grave>
        <p>What waits is withdrawn, and what runs is stopped. Nothing is tried again.</p>
      </Confirmation>
    </DialogButton>
  );
}

export function NotForViewers(): VNode {
  return (
    <DeadEnd title="Jobs">
      A viewer has no jobs. Sign in as a user to submit some; <a href="#/history/jobs">batch jobs</a> are open to all.
    </DeadEnd>
  );
}
