// `drover check --drain` as Slurm's own HealthCheckProgram, Prolog and Epilog.

import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { describeWith } from "./support/peers.ts";
import { CONTROLLER, NODES, PROBE_FAULT, Site, siteNeeds } from "./support/site.ts";
import { eventually } from "./support/wait.ts";

const REASON = `drover-check: ${PROBE_FAULT}`;

describeWith(siteNeeds(), "drover check --drain", () => {
  let site: Site;
  let hooksDir: string;

  /** What the hook has said on that node, a line for each run: its exit status, and what it did. */
  const runsOn = (node: string) =>
    readFileSync(join(site.lab.share, `${node}.hook`), "utf8")
      .split("\n")
      .slice(0, -1);

  function installHook(name: "health" | "prolog" | "epilog", home = "/var/lib/drover"): void {
    const script = `#!/bin/sh
      said=$(DROVER_HOME=${home} ${site.lab.drover.join(" ")} check --drain 2>&1 >/dev/null)
      status=$?
      echo "$status $said" >>${site.lab.share}/$SLURMD_NODENAME.hook
      exit $status\n`;
    for (const node of NODES) writeFileSync(join(site.lab.share, `${node}.hook`), "");
    mkdirSync(hooksDir, { recursive: true });
    writeFileSync(join(hooksDir, name), script, { mode: 0o755 });
  }

  async function configureNodes(maxDrained: number): Promise<void> {
    const path = join(site.lab.share, "node.yaml");
    site.writeConfig({ repair: { max_drained: maxDrained } }, path);
    for (const node of NODES) await site.lab.sh(node, `cp ${path} /etc/drover/drover.yaml`);
  }

  /** Runs a job, and gives what the hook said of it. */
  async function jobOn(node: string): Promise<string | undefined> {
    const before = runsOn(node).length;
    await site.lab.sh(CONTROLLER, `srun --nodelist ${node} true`, { user: "labuser" });
    await eventually(async () => {
      expect(runsOn(node)).toHaveLength(before + 1);
      expect((await site.inSlurm(node)).state).toMatch(/^IDLE(\+DRAIN)?$/);
    });
    return runsOn(node).at(-1);
  }

  const byHand = (node: string) => site.lab.exec(node, [...site.lab.drover, "check", "--drain"]);

  async function mendByHand(node: string): Promise<void> {
    site.mendNode(node);
    for (let run = 0; run < 3; run++) await byHand(node);
    await site.untilResumed(node);
  }

  beforeAll(async () => {
    site = await Site.up();
    hooksDir = join(site.lab.dir, "alpha/hooks");
    await configureNodes(2);
  });
  afterEach(() => rmSync(hooksDir, { recursive: true, force: true }));
  afterAll(() => site?.lab.down());

  test.each(["prolog", "epilog"] as const)(
    "as %s it drains at the second bad run, with its own reason",
    async (hook) => {
      installHook(hook);
      site.breakNode("alpha1");
      expect(await jobOn("alpha1")).toBe("0 nothing to do");
      expect(await jobOn("alpha1")).toBe(`0 drained: ${REASON}`);
      // Had the hook failed, this would be "Prolog error" or "Epilog error".
      expect(await site.inSlurm("alpha1")).toEqual({ state: "IDLE+DRAIN", reason: REASON });
      await mendByHand("alpha1");
    },
  );

  test("as HealthCheckProgram it resumes its own drain, and no other", async () => {
    const foreign = `drover: ${PROBE_FAULT}`;
    await site.update("alpha2", `state=drain reason='${foreign}'`);
    for (const node of NODES) site.breakNode(node);
    await Promise.all(NODES.map(byHand));
    installHook("health");
    expect(await site.untilDrained("alpha1")).toBe(REASON);
    await eventually(() => expect(runsOn("alpha2").join()).toContain("0 not drained: it is already out"));

    for (const node of NODES) site.mendNode(node);
    await Promise.all(NODES.map(byHand));
    await site.untilResumed("alpha1");
    await eventually(() => expect(runsOn("alpha1")).toContain("0 resumed"));
    await byHand("alpha2");
    expect(await site.inSlurm("alpha2")).toEqual({ state: "IDLE+DRAIN", reason: foreign });
    await site.update("alpha2", "state=resume");
  });

  test("a person's resume is not fought", async () => {
    site.breakNode("alpha1");
    await byHand("alpha1");
    await byHand("alpha1");
    expect(await site.untilDrained("alpha1")).toBe(REASON);
    await site.update("alpha1", "state=resume");
    expect(await byHand("alpha1")).toMatchObject({ status: 0, stderr: "not drained again: a person resumed it\n" });
    await mendByHand("alpha1");
  });

  test("when both nodes fail at once, max_drained still holds", async () => {
    await configureNodes(1);
    for (const node of NODES) site.breakNode(node);
    const drained = async () =>
      (await Promise.all(NODES.map((node) => site.inSlurm(node)))).filter(({ reason }) => reason === REASON);
    // Both may step back from a tie, and then the next run settles it.
    await eventually(async () => {
      await Promise.all(NODES.map(byHand));
      expect(await drained()).not.toEqual([]);
    });
    expect(await drained()).toHaveLength(1);
    expect((await Promise.all(NODES.map(byHand))).map(({ stderr }) => stderr).sort()).toEqual([
      "not drained: max_drained allows 1 node in the site, and that is reached\n",
      `stays drained: ${REASON}\n`,
    ]);
    await Promise.all(NODES.map(mendByHand));
  });

  test("on an enrolled node it hands over to the agent, and the head drains", async () => {
    await site.init();
    // So that the agent's own rounds cannot be what finds the fault.
    site.writeConfig({ interval: "1h" });
    await site.enroll("alpha1");
    await site.startHead();
    await site.startAgent("alpha1");
    await site.untilHealth("alpha1", "healthy");
    installHook("epilog", site.agentHome("alpha1"));
    site.breakNode("alpha1");
    await site.lab.sh(CONTROLLER, "srun --nodelist alpha1 true");
    await eventually(() => expect(runsOn("alpha1")).toEqual(["0 handed to the agent; the head decides"]));
    await site.lab.sh("alpha1", join(hooksDir, "epilog"), { env: { SLURMD_NODENAME: "alpha1" } });
    expect(await site.untilDrained("alpha1")).toBe(`drover: ${PROBE_FAULT}`);
  });
});
