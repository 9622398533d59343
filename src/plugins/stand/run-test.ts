// Runs one test: its steps in order, until the first that goes wrong.

import { sleep, systemClock } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { type Difference, differenceOf } from "./expectations.ts";
import type { Published } from "./journal.ts";
import { Scratch } from "./scratch.ts";
import { type ChecksFor, type Setting, Stand } from "./stand.ts";
import type { Expectation } from "./test-file.ts";

export interface Action {
  readonly place: string;
  /** It happens outside the protocol, so nothing says when the plugin has noticed it. */
  readonly isOutside?: boolean;
  run(stand: Stand): void | Promise<void>;
}

/** Some actions, and the expectations that follow them. */
export interface Passage {
  readonly actions: Action[];
  readonly expectations: { readonly place: string; readonly expectation: Expectation }[];
}

export interface TestPlan extends Setting {
  readonly name: string;
  readonly place: string;
  readonly files: Readonly<Record<string, string>>;
  readonly passages: readonly Passage[];
}

export type TestFault = Difference & { readonly place: string };

export interface TestResult {
  readonly name: string;
  readonly passed: boolean;
  readonly simulatedMs: number;
  readonly faults: readonly TestFault[];
  readonly published: readonly Published[];
  readonly results: readonly string[];
  readonly log: readonly string[];
}

// In real time: what an event-driven sensor is always given to react, and the most that it may take.
const REACTION_MS = 250;
const PATIENCE_MS = 5000;
const LOOK_AGAIN_MS = 50;

export async function runTest(plan: TestPlan, checksFor: ChecksFor): Promise<TestResult> {
  const stand = new Stand(plan, new Scratch(), checksFor);
  let faults: TestFault[] = [];
  try {
    const begin = async (): Promise<void> => {
      for (const [name, text] of Object.entries(plan.files)) stand.scratch.write(name, text);
      await stand.start();
    };
    for (const [index, { actions, expectations }] of plan.passages.entries()) {
      const first = index === 0 ? [{ place: plan.place, run: begin }] : [];
      faults = await runPassage({ actions: [...first, ...actions], expectations }, stand, plan);
      if (faults.length > 0) break;
      stand.journal.turnPage();
    }
  } finally {
    await stand.close();
    stand.scratch.close();
  }
  const { elapsedMs, kept } = stand.journal;
  return { name: plan.name, passed: faults.length === 0, simulatedMs: elapsedMs, faults, ...kept };
}

async function runPassage({ actions, expectations }: Passage, stand: Stand, plan: TestPlan): Promise<TestFault[]> {
  const { kind, periodic } = plan.plugin.description;
  const isEventDriven = kind === "sensor" && !periodic;
  const unexpected = (place: string): TestFault[] => [
    { place, wanted: "the plugin to work", came: stand.journal.recent.failures.slice(0, 3) },
  ];
  stand.stopsAtFailure = expectations.every(({ expectation }) => expectation.failure === undefined);

  for (const [index, { place, isOutside, run }] of actions.entries()) {
    try {
      await run(stand);
    } catch (error) {
      return [{ place, wanted: "to take this step", came: [messageOf(error)] }];
    }
    if (isOutside && isEventDriven && !actions[index + 1]?.isOutside) await sleep(systemClock, REACTION_MS);
    await stand.catchUp();
    if (stand.isHalted) return unexpected(place);
  }

  const mayStillCome = isEventDriven || actions.at(-1)?.isOutside;
  const giveUpAt = systemClock.monotonic() + (mayStillCome ? PATIENCE_MS : 0);
  for (;;) {
    const faults = expectations.flatMap(({ place, expectation }) => {
      const difference = differenceOf(expectation, stand);
      return difference ? [{ place, ...difference }] : [];
    });
    if (faults.length === 0 || systemClock.monotonic() >= giveUpAt) return faults;
    await sleep(systemClock, LOOK_AGAIN_MS);
    await stand.catchUp();
    if (stand.isHalted) return unexpected(actions.at(-1)?.place ?? plan.place);
  }
}
