// A workflow from the top down. A box is a job, or a bundle of like jobs with a cell for each.

import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { oneLine } from "../../../src/base/text.ts";
import { countsOf, type JobGroup, statusText, tallyOf } from "../../../src/client/job-group.ts";
import type { Bundled } from "../../../src/client/workflow-bundles.ts";
import type { WorkflowNode } from "../../../src/contracts/workflow.ts";
import { Icon } from "../../components/icon.tsx";
import { Panel } from "../../components/panel.tsx";
import { formatNumber } from "../../data/format.ts";
import { type Box, layOut } from "../../data/graph-layout.ts";
import { brokerJobLink } from "../../frame/location.ts";
import { LookBadge } from "./job-parts.tsx";
import { nodeLook, STATUS_LOOKS, StatusBar } from "./workflow-parts.tsx";

/** In a larger workflow, a bundle has only its counts. */
const MAX_JOBS_WITH_CELLS = 2000;
const NAMED_RELATIVES = 4;
// In pixels, as in workflow.css.
const JOB_BOX = { width: 184, height: 52 };
const BUNDLE_FRAME = { width: 22, height: 66 };
const CELL = 14;
const BAR_HEIGHT = 12;
const CELLS_ACROSS = { least: 18, most: 50 };

interface Props {
  group: JobGroup;
  bundled: Bundled;
  /** The bundle whose jobs are listed. */
  chosen: number | undefined;
  onChoose: (bundle: number | undefined) => void;
}

export function WorkflowGraph({ group, bundled, chosen, onChoose }: Props): VNode | null {
  const { jobs, edges } = group;
  const hasCells = jobs.length <= MAX_JOBS_WITH_CELLS;
  const boxes = useMemo(
    () => bundled.bundles.map(({ row, members }): Box => ({ row, ...sizeOf(members.length, hasCells) })),
    [bundled],
  );
  const { width, height, corners, paths } = useMemo(() => layOut(boxes, bundled.links), [boxes]);
  const [pointedId, point] = useState<string>();
  const pointed = jobs.find(({ id }) => id === pointedId);
  const touching = edges.filter(({ parent, child }) => parent === pointedId || child === pointedId);
  const kin = new Set(touching.flatMap(({ parent, child }) => [parent, child]));
  const membersOf = (place: number) => bundled.bundles[place]?.members.flatMap((member) => jobs[member] ?? []) ?? [];
  const home = bundled.bundles.findIndex(({ members }) => members.some((member) => jobs[member] === pointed));
  const pointAt = ({ target }: Event): void => point((target as Element).closest("a")?.dataset.job);

  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => scroller.current?.scrollTo({ left: (width - scroller.current.clientWidth) / 2 }), [width]);

  // It would only repeat the page's own bar.
  if (!hasCells && boxes.length === 1) return null;
  return (
    <Panel title="Graph" heading={edges.length === 0 ? "At a glance" : undefined}>
      <div class="graph-scroll" ref={scroller}>
        <div class="graph" style={inPixels({ width, height })} onPointerOver={pointAt} onFocusIn={pointAt}>
          <svg width={width} height={height} aria-hidden="true">
            <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="5" markerHeight="5" orient="auto">
              <path d="M0 0L8 4L0 8z" />
            </marker>
            {bundled.links.map((link, index) => (
              <path key={index} class={link.includes(home) ? "link kin" : "link"} d={paths[index]} />
            ))}
          </svg>
          {bundled.bundles.map(({ label }, place) => {
            const [corner, box, members] = [corners[place], boxes[place], membersOf(place)];
            const [first, second] = members;
            return (
              <div
                key={place}
                style={inPixels({ left: corner?.x, top: corner?.y, width: box?.width, height: box?.height })}
              >
                {first && !second ? (
                  <JobBox job={first} isKin={kin.has(first.id)} />
                ) : (
                  <BundleBox
                    label={label}
                    jobs={members}
                    isChosen={place === chosen}
                    onPress={() => onChoose(place === chosen ? undefined : place)}
                  >
                    {hasCells ? <Cells jobs={members} kin={kin} /> : <StatusBar jobs={members} />}
                  </BundleBox>
                )}
              </div>
            );
          })}
        </div>
      </div>
      <p class="footnote graph-caption">
        {pointed ? captionOf(pointed, group) : "Point at a job to see more, and choose it for its log and files."}
      </p>
    </Panel>
  );
}

function inPixels(lengths: Record<string, number | undefined>): Record<string, string> {
  return Object.fromEntries(Object.entries(lengths).map(([name, length = 0]) => [name, `${length}px`]));
}

function sizeOf(count: number, hasCells: boolean): Omit<Box, "row"> {
  if (count === 1) return JOB_BOX;
  const wanted = hasCells ? Math.ceil(Math.sqrt(count * 4)) : CELLS_ACROSS.least * 1.5;
  const across = Math.min(CELLS_ACROSS.most, Math.max(CELLS_ACROSS.least, wanted));
  const body = hasCells ? Math.ceil(count / across) * CELL : BAR_HEIGHT;
  return { width: BUNDLE_FRAME.width + across * CELL, height: BUNDLE_FRAME.height + body };
}

function JobBox({ job, isKin }: { job: WorkflowNode; isKin: boolean }): VNode {
  const [tone, icon] = nodeLook(job);
  return (
    <a class={`job-box is-${tone} ${isKin ? "kin" : ""}`} href={brokerJobLink(job.id)} data-job={job.id}>
      <Icon name={icon} />
      <b>{job.name}</b>
      <span>{statusText({ ...job, exitCode: null })}</span>
    </a>
  );
}

interface BundleProps {
  label: string;
  jobs: readonly WorkflowNode[];
  isChosen: boolean;
  onPress: () => void;
  children: VNode;
}

function BundleBox({ label, jobs, isChosen, onPress, children }: BundleProps): VNode {
  return (
    <div class="bundle-box">
      <button type="button" class="link" aria-pressed={isChosen} title="List only these" onClick={onPress}>
        <b>{label}</b> <span class="muted">{formatNumber(jobs.length)} jobs</span>
      </button>
      {children}
      <p role="img" aria-label={tallyOf(jobs)} title={tallyOf(jobs)}>
        {countsOf(jobs).map(([status, count]) => (
          <LookBadge key={status} look={STATUS_LOOKS[status]} word={formatNumber(count)} />
        ))}
      </p>
    </div>
  );
}

/** For the pointer only: the list below serves keyboards and screen readers. */
function Cells({ jobs, kin }: { jobs: readonly WorkflowNode[]; kin: ReadonlySet<string> }): VNode {
  return (
    <div class="job-cells" aria-hidden="true">
      {jobs.map((job) => (
        <a
          key={job.id}
          class={`${job.status} is-${nodeLook(job)[0]} ${kin.has(job.id) ? "kin" : ""}`}
          href={brokerJobLink(job.id)}
          data-job={job.id}
          tabIndex={-1}
        >
          {job.status === "failed" ? "×" : ""}
        </a>
      ))}
    </div>
  );
}

/** Such as `solve: running at alpha · after mesh (mesh.dat) · before plot`. */
function captionOf(job: WorkflowNode, { jobs, edges }: JobGroup): string {
  function relatives(word: string, own: "parent" | "child", other: "parent" | "child"): string[] {
    const all = edges.filter((edge) => edge[own] === job.id);
    const named = all.slice(0, NAMED_RELATIVES).map((edge) => {
      const name = jobs.find(({ id }) => id === edge[other])?.name;
      return edge.files.length === 0 ? name : `${name} (${oneLine(edge.files.join(", "), 60)})`;
    });
    const more = all.length > named.length ? ` and ${formatNumber(all.length - named.length)} more` : "";
    return all.length === 0 ? [] : [`${word} ${named.join(", ")}${more}`];
  }
  const parts = [...relatives("after", "child", "parent"), ...relatives("before", "parent", "child")];
  return [`${job.name}: ${statusText(job)}`, ...parts, ...(job.reason ? [job.reason] : [])].join(" · ");
}
