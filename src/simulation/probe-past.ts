// What the demo's MPI probes have found since the start of last month. It is made up: no probe runs.

import type { Random } from "../base/random.ts";
import { monthOf } from "../contracts/availability-text.ts";
import { type FlavourResult, PROBES, type ProbeFinding, type ProbeName } from "../contracts/probes.ts";
import { ProbeResults, type StoredResult } from "../probes/results.ts";
import type { Store } from "../store/store.ts";
import { SITE } from "./site-config.ts";

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const EVERY_MS: Readonly<Record<ProbeName, number>> = { env: 6 * HOUR_MS, simple: 6 * HOUR_MS, complex: DAY_MS };

interface Trouble extends ProbeFinding {
  readonly probes: readonly ProbeName[];
  /** From so many days ago, until so many. */
  readonly days: readonly [number, number];
  readonly output?: string;
}

interface ProbedSite {
  readonly site: string;
  readonly flavours: readonly string[];
  readonly latencyUs: number;
  readonly gibPerSecond: number;
  readonly troubles: readonly Trouble[];
}

const SITES: readonly ProbedSite[] = [
  { site: SITE, flavours: ["openmpi", "mpich"], latencyUs: 1.2, gibPerSecond: 22, troubles: [] },
  {
    site: "simulated-north",
    flavours: ["openmpi"],
    latencyUs: 1.7,
    gibPerSecond: 11,
    troubles: [
      {
        probes: ["simple", "complex"],
        days: [12, 10.5],
        code: "run",
        status: "CRITICAL",
        flavour: "openmpi",
        stage: "run",
        message: "the run failed with exit status 1",
        output: "n17: no active port on the device mlx5_0\nrank 1 on n17 left MPI_Init with an error\n",
      },
    ],
  },
  {
    site: "simulated-south",
    flavours: ["openmpi"],
    latencyUs: 24,
    gibPerSecond: 1.1,
    troubles: [
      {
        probes: ["simple", "complex"],
        days: [1.5, 0],
        code: "compile",
        status: "CRITICAL",
        flavour: "openmpi",
        stage: "compile",
        message: "the program does not compile",
        output: "probe.c:3:10: fatal error: mpi.h: No such file or directory\ncompilation terminated.\n",
      },
    ],
  },
  {
    site: "simulated-west",
    flavours: ["openmpi"],
    latencyUs: 2.9,
    gibPerSecond: 5.5,
    troubles: [
      {
        probes: ["env"],
        days: [8, 0],
        code: "max-slots",
        status: "WARNING",
        queue: "main",
        message: "MaxSlotsPerJob is 999999999, a placeholder",
      },
    ],
  },
];

/** Stores the results, and gives the `probes` key of drover.yaml, with every probe off. */
export async function settleProbes(store: Store, random: Random, now: number): Promise<object> {
  const since = Date.parse(monthOf(now, -1));
  await store.transaction().execute(async (transaction) => {
    const results = new ProbeResults(transaction);
    for (const site of SITES) {
      for (const probe of PROBES) {
        const last = now - random.between(HOUR_MS / 10, HOUR_MS);
        for (let time = last; time > since - EVERY_MS[probe]; time -= EVERY_MS[probe]) {
          await results.add(resultOf(site, probe, time, (now - time) / DAY_MS, random));
        }
      }
    }
  });
  const at = (days: number): string => new Date((Math.floor(now / DAY_MS) + days) * DAY_MS + 6 * HOUR_MS).toJSON();
  return {
    ...Object.fromEntries(PROBES.map((probe) => [probe, "off"])),
    services: SITES.map(({ site }) => site),
    downtimes: [
      { site: "simulated-west", start: at(-5), end: at(-4), reason: "A new file system" },
      { site: "simulated-north", start: at(6), end: at(7), reason: "Slurm is upgraded" },
    ],
  };
}

function resultOf(site: ProbedSite, probe: ProbeName, time: number, daysAgo: number, random: Random): StoredResult {
  const trouble = site.troubles.find(
    ({ probes, days: [from, until] }) => probes.includes(probe) && daysAgo <= from && daysAgo > until,
  );
  const about = (value: number): number => Number((value * (0.95 + 0.1 * random.next())).toPrecision(3));
  const outcomeOf = (flavour: string): FlavourResult => {
    if (trouble?.flavour === flavour) {
      return { flavour, status: trouble.status, stage: trouble.stage, output: trouble.output };
    }
    const bandwidthBytesPerSecond = about(site.gibPerSecond * 2 ** 30);
    return { flavour, status: "OK", latencyUs: about(site.latencyUs), bandwidthBytesPerSecond };
  };
  const allWell = `${site.flavours.join(" and ")} ${probe === "env" ? "published, with sane limits" : "ran as asked"}`;
  return {
    probe,
    site: site.site,
    host: "",
    status: trouble?.status ?? "OK",
    summary: trouble?.message ?? allWell,
    findings: trouble ? [findingOf(trouble)] : [],
    flavours: probe === "env" ? [] : site.flavours.map(outcomeOf),
    startedAt: new Date(time - (probe === "env" ? 1000 : 90_000)).toJSON(),
    endedAt: new Date(time).toJSON(),
    validUntil: new Date(time + 3 * EVERY_MS[probe]).toJSON(),
  };
}

function findingOf({ probes, days, output, ...finding }: Trouble): ProbeFinding {
  return finding;
}
