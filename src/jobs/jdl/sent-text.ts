// A job description that a client has sent as text: what it comes to, and its submission.

import { InputError } from "../../base/errors.ts";
import type { Submission } from "../../contracts/broker.ts";
import type { JobText, JobTextReading, JobTextSubmission } from "../../contracts/job-text.ts";
import { readJobText } from "./job-file.ts";
import { OfferedInputs } from "./offered-inputs.ts";

const SHOWN_JOBS = 5;
const SHOWN_FAULTS = 20;

function read({ name, text, files }: JobText) {
  const file = readJobText(name, text);
  const offered = new OfferedInputs(files.map(({ path }) => path));
  const jobs = file.jobs.map(({ spec, inputs }) => ({ spec, arrivals: offered.arrivalsFor(inputs) }));
  const faults = [...file.obstacles, ...offered.faults()];
  const more = faults.length > SHOWN_FAULTS ? [`and ${faults.length - SHOWN_FAULTS} more`] : [];
  return { file, jobs, faults: [...faults.slice(0, SHOWN_FAULTS), ...more] };
}

/** What is wrong with it is part of the answer, since text that is being typed is wrong most of the time. */
export function checkJobText(sent: JobText): JobTextReading {
  try {
    const { file, jobs, faults } = read(sent);
    const shown = jobs.slice(0, SHOWN_JOBS).map(({ spec: { name, payload, resources } }) => {
      return { name, executable: payload.executable, arguments: payload.arguments, cpus: resources.cpus };
    });
    const needs = new Set(jobs.flatMap(({ arrivals }) => [...arrivals.values()]));
    return {
      type: file.type,
      count: jobs.length,
      jobs: shown,
      needs: [...needs],
      warnings: [...file.warnings],
      faults,
    };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { type: null, count: 0, jobs: [], needs: [], warnings: [], faults: [error.message] };
  }
}

export function submissionOf(sent: JobTextSubmission): Submission {
  const {
    file: { graph },
    jobs,
    faults,
  } = read(sent);
  if (faults.length > 0) throw new InputError(faults.join("\n"));
  const byPath = new Map(sent.files.map((file) => [file.path, file]));
  const withInputs = jobs.map(({ spec, arrivals }) => {
    const { executable, prologue, epilogue } = spec.payload;
    const programs = [executable, prologue?.executable, epilogue?.executable];
    const inputs = [...arrivals].flatMap(([path, origin]) => {
      const file = byPath.get(origin);
      return file ? { ...file, path, executable: file.executable || programs.includes(path) } : [];
    });
    return { spec, inputs };
  });
  return { key: sent.key, jobs: withInputs, graph: graph ?? undefined };
}
