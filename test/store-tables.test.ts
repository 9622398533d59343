// The tables that docs/store.md describes, its queries, and their retention, on both databases.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { sql } from "kysely";
import { expect, onTestFinished, test } from "vitest";
import { EventLog } from "../src/archive/event-log.ts";
import { JobHistory } from "../src/archive/job-history.ts";
import { Closers } from "../src/base/closers.ts";
import { silentLog } from "../src/base/log.ts";
import { repairStep } from "../src/contracts/steps.ts";
import { addToHour } from "../src/info/subclusters/hours.ts";
import { SiteRefused } from "../src/jobs/sites/job-site.ts";
import { beginStep, NO_CLIMB, skipStep, watchStep } from "../src/repair/ladder.ts";
import { storeFeature } from "../src/roles/features/store.ts";
import { openHeadStore } from "../src/roles/head-home.ts";
import { BrokerStand } from "./support/broker-stand.ts";
import { ManualClock } from "./support/manual-clock.ts";
import { REPOSITORY } from "./support/peers.ts";
import { scratchDir } from "./support/scratch.ts";
import { sampleSite } from "./support/site-model.ts";
import { onEachStore } from "./support/stores.ts";
import { eventually } from "./support/wait.ts";

const PAGE = readFileSync(join(REPOSITORY, "docs/store.md"), "utf8");
const [MINUTE, DAY] = [60_000, 86_400_000];

/** The events of a step that is begun and fails, in the ladder's own words. */
function failedStep(step: string) {
  const begun = beginStep(NO_CLIMB, { check: "sshd", index: 0, step: repairStep.parse(step) }, 0);
  return [...begun.events, ...watchStep(begun.climb, { now: 0, outcome: { ok: false, cause: "no luck" } }).events];
}

onEachStore((stores) => {
  /** A job of two hours on two nodes, of which one fails, is repaired and returns. */
  async function smallHistory() {
    const url = stores.kind === "SQLite" ? undefined : await stores.place();
    const store = await openHeadStore(scratchDir(), { store: { url } });
    onTestFinished(() => store.destroy());
    const clock = new ManualClock();
    const [events, jobs] = [new EventLog(store, clock, silentLog), new JobHistory(store)];
    const happen = async (minutes: number, ...news: object[]) => {
      clock.stepWall(minutes * MINUTE);
      await events.commit(news.map((event) => ({ severity: "info", message: "m", node: "n1", ...event })));
    };
    const startedAt = clock.now();
    const job = {
      id: "7",
      name: "j",
      user: "ann",
      partition: "p",
      state: "x",
      nodes: ["n1", "n2"],
      cpus: 8,
      startedAt,
    };
    await jobs.addEnded([{ ...job, endedAt: startedAt + 120 * MINUTE, outcome: "completed", exitCode: 0 }]);
    const phase = { sender: "n1", incarnation: "a", sequence: 1, payload: { job: "7", phase: "solve" } };
    await jobs.addPhase({ ...phase, time: startedAt + MINUTE });
    await happen(10, { type: "check.failed", check: "sshd" }, { type: "repair.drained", check: "sshd" });
    await happen(5, ...failedStep("restart-service"), ...failedStep("plugin:my-fix2"));
    await happen(5, ...skipStep(NO_CLIMB, { check: "sshd", step: repairStep.parse("power-cycle") }, "no BMC").events);
    await happen(5, { type: "repair.step-done", message: "reboot: the node is in a new boot", check: "sshd" });
    await happen(5, { type: "operator.resume", actor: "root" });
    const [subCluster] = sampleSite().subClusters;
    await addToHour(store, [{ ...subCluster, name: "thin", slots: 16, usableSlots: 12 }], startedAt);
    const rows = async (text: string) => (await sql.raw(text).execute(store)).rows;
    return { store, clock, jobs, job, phase, happen, rows };
  }

  test("the page names each column of its tables, and its queries give the right answers", async () => {
    const { store, rows } = await smallHistory();
    const stand = new BrokerStand(store, scratchDir());
    stand.alpha.refusal = () => new SiteRefused("closed", "site");
    await stand.start();
    onTestFinished(() => stand.broker.close());
    const id = await stand.submit({ retries: { deep: 0, shallow: 1 } });
    await eventually(async () => expect((await stand.show(id)).state).toBe("scheduled"));
    const sections = [...PAGE.matchAll(/^### (\w+)\n((?:(?!#).*\n)+)/gm)];
    expect(sections).toHaveLength(9);
    for (const [, table, text] of sections) {
      const named = [...text.matchAll(/^\| (`[^|]+)\|/gm)].flatMap(([, cell]) => cell.match(/\w+/g));
      expect(named.sort(), table).toEqual(Object.keys((await rows(`select * from ${table}`))[0]).sort());
    }
    const answers = {};
    for (const [, title, query] of PAGE.matchAll(/```sql\n-- (.*)\n([^`]+)```/g)) answers[title] = await rows(query);
    expect(answers).toEqual({
      "The checks that fail most": [{ check_id: "sshd", failures: 1, nodes: 1 }],
      "How well each kind of repair works": [
        { action: "power-cycle", tried: 0, failed: 0 },
        { action: "reboot", tried: 0, failed: 0 },
        { action: "restart-service", tried: 1, failed: 1 },
      ],
      "Each drain, and the minutes until the node was back": [{ node: "n1", check_id: "sshd", minutes_out: 20 }],
      "CPU hours by user": [{ user_name: "ann", cpu_hours: 16 }],
      "The jobs that ran on a node when one of its checks failed": [
        { job_id: "7", user_name: "ann", node: "n1", check_id: "sshd" },
      ],
      "How many seconds into its run each phase began": [{ job_id: "7", name: "solve", seconds: 60 }],
      "The share of each sub-cluster that was usable": [{ sub_cluster: "thin", percent: 75 }],
      "Where attempts fail": [
        { site: "alpha", attempts: 1, failed: 1 },
        { site: "beta", attempts: 1, failed: 0 },
      ],
    });
    const actions = await rows("select action, outcome, actor from actions order by id");
    expect(actions.map((row) => Object.values(row).join(" ").trim())).toEqual([
      "drain done",
      "restart-service begun",
      "restart-service failed",
      "plugin:my-fix2 begun",
      "plugin:my-fix2 failed",
      "power-cycle withheld",
      "reboot done",
      "resume asked root",
    ]);
  });

  test("events and jobs are kept for ever, or as long as the configuration says", async () => {
    const { store, clock, jobs, job, phase, happen, rows } = await smallHistory();
    await happen(0, ...Array(2500).fill({ type: "old" }));
    const long = { ...job, id: "8", startedAt: job.startedAt + DAY };
    await jobs.addStarted([long]);
    await jobs.addPhase({ ...phase, sequence: 2, time: long.startedAt, payload: { job: "8", phase: "mesh" } });
    await happen((10 * DAY) / MINUTE, { type: "recent" });
    const counts = async () => {
      const tables = ["events", "job_runs", "job_nodes", "job_phases"];
      return Object.values(
        (await rows(`select ${tables.map((name) => `(select count(*) from ${name}) as ${name}`)}`))[0],
      );
    };
    const config = {};
    const closers = new Closers();
    onTestFinished(() => closers.close());
    storeFeature.start({ store, clock, closers, log: silentLog, config: () => config });
    await clock.advance(60 * MINUTE);
    expect(await counts()).toEqual([2510, 2, 4, 2]);

    config.store = { keep_events: 2 * DAY, keep_jobs: 2 * DAY };
    await clock.advance(60 * MINUTE);
    await eventually(async () => expect(await counts()).toEqual([1, 1, 2, 1]), 10_000);
    expect(await jobs.find({})).toMatchObject([{ id: "8", phases: [{ name: "mesh" }] }]);
  });
});
