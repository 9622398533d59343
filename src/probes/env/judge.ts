// EGI's rules for what a queue must publish for MPI.

import { oneLine } from "../../base/text.ts";
import type { ProbeFinding } from "../../contracts/probes.ts";
import { isPlaceholder, NO_LIMIT } from "../../info/glue/placeholders.ts";
import { flavoursIn, hasMpiStart, nearMisses } from "./flavour-tags.ts";
import type { Limit, PublishedQueue } from "./queues.ts";

type Fault = Omit<ProbeFinding, "queue">;

/** The complex job has four slots, and each must be able to compute for all of the wall time. */
const LEAST_RATIO = 4;
const USUAL_PLACEHOLDER = /^(9+|4+|2147483647|4294967295)$/;
const SHOWN_TAGS = 5;

/** Each message starts with the queue's name. */
export function judgeQueue(queue: PublishedQueue, name = queue.name): ProbeFinding[] {
  const faults = [...tagFaults(queue), ...slotFaults(queue), ...timeFaults(queue)];
  return faults.map((fault) => ({ ...fault, message: `queue ${oneLine(name, 100)}: ${fault.message}`, queue: name }));
}

function tagFaults({ subClusters }: PublishedQueue): Fault[] {
  const places = subClusters.map(({ name, tags }) => ({ where: ` in sub-cluster ${oneLine(name, 100)}`, tags }));
  if (places.length === 0) places.push({ where: ", since no sub-cluster is published for it", tags: [] });
  return places.flatMap(({ where, tags }) => {
    const faults: Fault[] = [];
    if (!hasMpiStart(tags)) faults.push(critical("no-mpi-start", `no MPI-START tag${where}`));
    if (flavoursIn(tags).length === 0) {
      const others = nearMisses(tags).slice(0, SHOWN_TAGS).join(", ");
      const hint = `expected one such as OPENMPI or MPICH-4.0.2${others && `, not ${others}`}`;
      faults.push(critical("no-flavour", `no MPI flavour tag${where}; ${hint}`));
    }
    return faults;
  });
}

function slotFaults({ slots }: PublishedQueue): Fault[] {
  const fault = Number(slots.text) === 1 ? `${slots.attribute} is 1, so no parallel job fits` : whyNoLimit(slots);
  return fault === undefined ? [] : [warning("max-slots", fault)];
}

function timeFaults(queue: PublishedQueue): Fault[] {
  const { cpuTime, wallTime, timeUnit } = queue;
  const noCpuLimit = isVastButReal(queue) ? undefined : whyNoLimit(cpuTime);
  const noWallLimit = whyNoLimit(wallTime);
  const faults: Fault[] = [];
  if (noCpuLimit) faults.push(warning("max-cpu-time", noCpuLimit));
  if (noWallLimit) faults.push(warning("max-wall-time", noWallLimit));
  const [cpu, wall] = [Number(cpuTime.text), Number(wallTime.text)];
  if (faults.length > 0 || cpu >= LEAST_RATIO * wall) return faults;
  // Rounded down, so that what is below 4 never reads as 4.
  const ratio = Math.floor((100 * cpu) / wall) / 100;
  const figures = `${cpuTime.attribute} ${cpu}, ${wallTime.attribute} ${wall} ${timeUnit}`;
  return [warning("cpu-wall-ratio", `CPU time / wall time is ${ratio}, below ${LEAST_RATIO} (${figures})`)];
}

/** A week on 2,000 slots is more than 999999999 seconds. What one job can really use is no placeholder. */
function isVastButReal({ slots, wallTime, cpuTime }: PublishedQueue): boolean {
  if (whyNoLimit(slots) || whyNoLimit(wallTime) || USUAL_PLACEHOLDER.test(cpuTime.text ?? "")) return false;
  const cpu = Number(cpuTime.text);
  return cpu > NO_LIMIT && cpu <= Number(slots.text) * Number(wallTime.text);
}

function whyNoLimit({ attribute, text }: Limit): string | undefined {
  if (text === undefined) return `${attribute} is not published`;
  const shown = oneLine(text, 40);
  if (!/^-?\d+$/.test(text)) return `${attribute} is "${shown}", not a whole number`;
  if (Number(text) <= 0) return `${attribute} is ${shown}`;
  return isPlaceholder(Number(text)) ? `${attribute} is ${shown}, a placeholder for no limit` : undefined;
}

function critical(code: string, message: string): Fault {
  return { code, status: "CRITICAL", message };
}

function warning(code: string, message: string): Fault {
  return { code, status: "WARNING", message };
}
