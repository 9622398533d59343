// Holds an expectation against what has happened, and words the difference.

import { existsSync, readFileSync, statSync } from "node:fs";
import { oneLine, plural } from "../../base/text.ts";
import { isWithin } from "../../contracts/envelope.ts";
import type { CheckState } from "../../contracts/health.ts";
import { describePublished, type Happenings, type Published } from "./journal.ts";
import { parseBound, payloadFits } from "./matching.ts";
import type { Stand } from "./stand.ts";
import type { Expectation } from "./test-file.ts";

export interface Difference {
  readonly wanted: string;
  readonly came: readonly string[];
}

const MAX_SHOWN = 5;

/** Undefined if it holds. */
export function differenceOf(expectation: Expectation, stand: Stand): Difference | undefined {
  const { published, not_published, check, result, failure, file, no_file } = expectation;
  const { scratch, checks } = stand;
  const happened = stand.journal.recent;
  if (published !== undefined) return ofMessages(published, expectation, happened.published);
  if (not_published !== undefined) return ofMessages(not_published, { ...expectation, times: "0" }, happened.published);
  if (check !== undefined) return ofCheck(expectation, checks.stateOf(check, expectation.node));
  if (result !== undefined) return ofText("result", result, happened.results, happened);
  if (failure !== undefined) return ofText("failure", failure, happened.failures, happened);
  if (file !== undefined) return ofFile(file, expectation.text, scratch.path(file));
  return existsSync(scratch.path(no_file ?? "")) ? { wanted: `no file ${no_file}`, came: ["it is there"] } : undefined;
}

function ofMessages(type: string, expectation: Expectation, all: readonly Published[]): Difference | undefined {
  const { with: fields, times } = expectation;
  const ofType = all.filter((message) => isWithin(message.type, type));
  const fitting = ofType.filter(({ payload }) => fields === undefined || payloadFits(fields, payload));
  if (parseBound(times ?? "> 0")?.(fitting.length)) return undefined;
  const described = fields === undefined ? type : `${type} with ${JSON.stringify(fields)}`;
  const often = times === "1" ? ", once" : `, ${times} times`;
  const wanted = times === "0" ? `no ${described}` : `${described}${times === undefined ? "" : often}`;
  if (fitting.length > 0) return { wanted, came: [plural(fitting.length, "such message"), ...listed(fitting)] };
  if (ofType.length > 0) return { wanted, came: listed(ofType) };
  return { wanted, came: all.length === 0 ? ["nothing was published"] : [`no ${type}, but`, ...listed(all)] };
}

function listed(messages: readonly Published[]): string[] {
  const lines = messages.slice(-MAX_SHOWN).map(describePublished);
  return messages.length > MAX_SHOWN ? [`${messages.length - MAX_SHOWN} earlier ones, then`, ...lines] : lines;
}

function ofCheck({ check, status, message, node }: Expectation, state: CheckState | undefined): Difference | undefined {
  // A check begins as ok, which must not pass for a plugin that says nothing.
  const now = state?.status === "ok" && state.latest === "unknown" && status === "ok" ? "unknown" : state?.status;
  if (now === status && state?.message.includes(message ?? "")) return undefined;
  const subject = node === undefined ? check : `${check} of ${node}`;
  const wanted = `the check ${subject} to be ${status}${message === undefined ? "" : `, saying "${message}"`}`;
  if (!state) return { wanted, came: [`no result ${node === undefined ? "that names no node" : `about ${node}`}`] };
  const lagging = state.latest === status && state.status !== status;
  const hint = `its latest result is ${status}, but debouncing wants more in a row; add rounds`;
  return { wanted, came: [`${now}: ${state.message}`, ...(lagging ? [hint] : [])] };
}

function ofText(what: string, text: string, among: readonly string[], happened: Happenings): Difference | undefined {
  if (among.some((one) => one.includes(text))) return undefined;
  const came = [
    ...happened.results.map((result) => `the result "${result}"`),
    ...happened.failures.map((failure) => `the failure "${failure}"`),
  ];
  return {
    wanted: `a ${what} that contains "${text}"`,
    came: came.length === 0 ? [`no ${what}`] : came.slice(-MAX_SHOWN),
  };
}

function ofFile(name: string, text: string | undefined, path: string): Difference | undefined {
  const wanted = `a file ${name}${text === undefined ? "" : ` that contains ${JSON.stringify(text)}`}`;
  if (!existsSync(path)) return { wanted, came: ["there is none"] };
  if (text === undefined) return undefined;
  if (!statSync(path).isFile()) return { wanted, came: ["it is not a plain file"] };
  const content = readFileSync(path, "utf8");
  return content.includes(text) ? undefined : { wanted, came: [oneLine(JSON.stringify(content.slice(0, 500)))] };
}
