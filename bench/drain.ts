// From a fault on a node until real Slurm shows it drained, with the default interval and debouncing.

import { setTimeout as pause } from "node:timers/promises";
import { Lab, labNeeds } from "../test/support/lab.ts";
import { type Benchmark, median, type Run } from "./support/benchmark.ts";
import { until } from "./support/processes.ts";

const INTERVAL_MS = 10_000;
const DEBOUNCE_ROUNDS = 2;
const SLACK_S = 2;
// Just after a round is the worst moment for a fault: a whole interval passes before it is first seen.
const AFTER_ROUND_MS = 150;
const CONTROLLER = "alpha-ctl";
const NODE = "alpha1";

interface Fault {
  readonly id: string;
  readonly keys: string;
  readonly cause: string;
  readonly mend: string;
}

const FAULTS: readonly Fault[] = [
  {
    id: "full",
    keys: "check: filesystem, mount: /run/scratch, max_used: 90%",
    cause: "head -c 1M /dev/zero >/run/scratch/fill",
    mend: "rm -f /run/scratch/fill",
  },
  {
    id: "dead",
    keys: "check: process, name: bench-service",
    cause: 'kill "$(</run/service.pid)"',
    mend: "/run/bench-service 1d </dev/null &>/dev/null & echo $! >/run/service.pid",
  },
  {
    id: "plugin",
    keys: 'check: command, run: [/bin/sh, -c, "test ! -e /run/broken || exit 2"]',
    cause: "touch /run/broken",
    mend: "rm -f /run/broken",
  },
];

async function startSite({ closers }: Run): Promise<Lab> {
  const lab = await Lab.up({ sites: ["alpha"] });
  closers.add(() => lab.down());
  await lab.sh(NODE, "mkdir /run/scratch; mount -t tmpfs -o size=1M none /run/scratch");
  await lab.sh(NODE, ["cp /bin/sleep /run/bench-service", ...FAULTS.map(({ mend }) => mend)].join("\n"));

  const drover = lab.drover.join(" ");
  // Clearing is not measured, so it need not take its usual three rounds.
  const checks = FAULTS.map(({ id, keys }) => `  - { id: ${id}, ${keys}, clear_after: 1 }\n`);
  await lab.sh(CONTROLLER, `${drover} init --site alpha --address ${CONTROLLER}`);
  await lab.sh(CONTROLLER, "cat >>/var/lib/drover/drover.yaml", {
    input: `repair: { mode: act, hold_after: { relapses: 100 } }\nchecks:\n${checks.join("")}`,
  });
  await lab.sh(CONTROLLER, `${drover} enroll ${NODE} --out ${lab.share}`);
  const head = lab.spawn(CONTROLLER, [...lab.drover, "head"]);
  await until(
    () => /ready/.test(head.output()),
    () => `the head, which said:\n${head.output()}`,
  );
  lab.spawn(NODE, [...lab.drover, "agent"], { env: { DROVER_HOME: `${lab.share}/${NODE}` } });
  return lab;
}

/** Counts from before the fault is caused until after sinfo has answered, so it errs on the long side. */
async function secondsToDrain(lab: Lab, { id, cause, mend }: Fault): Promise<number> {
  const slurmSays = () => lab.sh(CONTROLLER, `sinfo -h -n ${NODE} -o '%T %E'`);
  const isHealthy = async () => {
    const shown = await lab.exec(CONTROLLER, [...lab.drover, "node", "show", NODE, "--json"]);
    return shown.status === 0 && JSON.parse(shown.stdout)[0]?.health === "healthy";
  };
  await until(
    async () => (await slurmSays()).startsWith("idle") && (await isHealthy()),
    () => `${NODE} to be in service`,
  );
  await pause(INTERVAL_MS - (Date.now() % INTERVAL_MS) + AFTER_ROUND_MS);
  const causedAt = performance.now();
  await lab.sh(NODE, cause);
  await until(
    async () => (await slurmSays()).startsWith(`drained drover: ${id}:`),
    () => `${NODE} to be drained for ${id}`,
  );
  const seconds = (performance.now() - causedAt) / 1000;
  await lab.sh(NODE, mend);
  return seconds;
}

export const drain: Benchmark = {
  name: "drain",
  rounds: FAULTS.length,
  describe: (rounds) => `${rounds} faults, each just after a round; ${DEBOUNCE_ROUNDS} rounds of 10 s confirm one`,
  needs: labNeeds,
  async measure(run) {
    const lab = await startSite(run);
    const faults = Array.from({ length: run.rounds }, (_, round) => FAULTS[round % FAULTS.length] ?? []).flat();
    const times: number[] = [];
    for (const fault of faults) times.push(await secondsToDrain(lab, fault));
    const atMost = (DEBOUNCE_ROUNDS * INTERVAL_MS) / 1000 + SLACK_S;
    return [
      { label: "fault to drained, median", value: median(times), unit: "s" },
      { label: "fault to drained, longest", value: Math.max(...times), unit: "s", atMost },
    ];
  },
};
