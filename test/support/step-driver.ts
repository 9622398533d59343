// A program for lab hosts: gives one request to the real effectors over the real checks, and prints what came of it.

import { systemClock as clock } from "../../src/base/clock.ts";
import { messageOf } from "../../src/base/errors.ts";
import { silentLog as log } from "../../src/base/log.ts";
import type { CommandPolicy } from "../../src/checks/command-policy.ts";
import { checkList } from "../../src/checks/definitions.ts";
import { NodeChecks } from "../../src/checks/node-checks.ts";
import { stepSite } from "../../src/checks/step-site.ts";
import type { StepRequest } from "../../src/contracts/steps.ts";
import { Performer } from "../../src/repair/steps/performer.ts";
import type { StepSettings } from "../../src/repair/steps/settings.ts";

export interface Errand {
  /** Without its id and its ladder. */
  readonly check: object;
  readonly step?: Pick<StepRequest, "step" | "service" | "options"> & { readonly command?: string };
  readonly clearJobs?: string[];
  readonly deadlineMs?: number;
  readonly commands?: CommandPolicy;
  readonly agent?: StepSettings;
}

export interface Account {
  /** The check's status. */
  readonly before: string | undefined;
  readonly after: string | undefined;
  readonly done?: string;
  readonly failed?: string;
}

const errand: Errand = JSON.parse(process.argv[2] ?? "");
const { step, deadlineMs = 60_000, commands = { kind: "as-user", user: "nobody" }, agent = {} } = errand;
const checks = new NodeChecks({ root: "/", clock, commands });
checks.configure(checkList.parse([{ id: "x", ...errand.check, repair: step && [step] }]), "");
const performer = new Performer({ site: async () => stepSite(checks), settings: () => agent, clock, log });
const status = async () => (await checks.runAll())[0]?.status;

const before = await status();
const work = step
  ? performer.perform({ check: "x", rung: 0, deadlineMs, ...step })
  : performer.clearJobs(errand.clearJobs ?? []);
const outcome = await work.then(
  (done) => ({ done }),
  (error) => ({ failed: messageOf(error) }),
);
const account: Account = { before, ...outcome, after: await status() };
process.stdout.write(JSON.stringify(account), () => process.exit(0));
