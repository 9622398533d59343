// Diskless nodes boot one image, and join the head under the name and address that Slurm has for them.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import type { RunOptions } from "./support/lab.ts";
import { describeWith } from "./support/peers.ts";
import { NODES, PROBE_FAULT, Site, siteNeeds, typesOf } from "./support/site.ts";

const READ_ONLY_HOME = "/run/image";

describeWith(siteNeeds(), "joining from a shared image", () => {
  let site: Site;
  let eventsSince: Awaited<ReturnType<Site["watchEvents"]>>;

  async function makeImage(name: string, ...flags: string[]): Promise<string> {
    const image = join(site.lab.share, name);
    await site.succeed("enroll", "--image", "--out", image, ...flags);
    return image;
  }

  async function bootReadOnly(node: string, image: string): Promise<void> {
    await site.lab.sh(node, `mkdir ${READ_ONLY_HOME}; mount --bind -o ro ${image} ${READ_ONLY_HOME}`);
    await site.startAgent(node, READ_ONLY_HOME);
  }

  async function expectRefusal(options: RunOptions, cause: string): Promise<void> {
    const agent = site.spawn("alpha1", "agent", options);
    expect((await agent.waitFor(/cannot join yet: (.*)\n/))[1]).toContain(cause);
    await site.head.waitFor(new RegExp(`10.77.1.11 may not join as .*${cause}`));
    await site.stop("alpha1");
    expect(await eventsSince("--type", "agent.joined")).toEqual([]);
  }

  const joined = async () =>
    (await eventsSince("--type", "agent.joined")).map(({ node, message }) => `${node} ${message}`).sort();

  beforeAll(async () => {
    site = await Site.up();
    await site.init();
    site.writeConfig();
    await site.startHead();
    await site.untilHealth("alpha1", "unknown");
  });
  beforeEach(async ({ onTestFailed }) => {
    onTestFailed(() => console.error(site.logs()));
    eventsSince = await site.watchEvents();
  });
  afterAll(() => site?.lab.down());

  test("a node cannot join under another's name, or one that Slurm does not have", async () => {
    const DROVER_HOME = await makeImage("misnamed");
    await expectRefusal(
      { env: { DROVER_HOME, DROVER_NODE: "alpha2" } },
      "alpha2 is 10.77.1.12 in the batch system, but the request came from 10.77.1.11",
    );
    await expectRefusal({ env: { DROVER_HOME, DROVER_NODE: "alpha9" } }, "has no node called alpha9");
  });

  test("an ordinary user cannot join by MUNGE", async () => {
    const DROVER_HOME = await makeImage("users");
    await site.lab.sh("alpha1", `chown -R labuser ${DROVER_HOME}`);
    await expectRefusal({ user: "labuser", env: { DROVER_HOME } }, "only root may join by MUNGE");
  });

  test("a wrong token is refused, and so is that of a replaced image", async () => {
    const mistyped = await makeImage("mistyped", "--join", "token");
    const path = join(mistyped, "agent.json");
    writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8")), token: "mistyped" }));
    await expectRefusal({ env: { DROVER_HOME: mistyped } }, "the join token is not valid");
    const old = await makeImage("old", "--join", "token");
    await makeImage("new", "--join", "token", "--replace");
    await expectRefusal({ env: { DROVER_HOME: old } }, "the join token is not valid");
  });

  test("two nodes join by token from one writable home", async () => {
    const image = await makeImage("by-token", "--join", "token");
    await Promise.all(NODES.map((node) => site.startAgent(node, image)));
    await site.untilWell();
    expect(await joined()).toEqual(NODES.map((node) => `${node} joined by token`));
    await Promise.all(NODES.map((node) => site.stop(node)));
  });

  test("two nodes join by MUNGE from a read-only home, and a fault outlasts a power cycle", async () => {
    const image = await makeImage("by-munge");
    expect(readdirSync(image, { recursive: true }).sort()).toEqual(["agent.json", "pki", "pki/ca.pem"]);
    await Promise.all(NODES.map((node) => bootReadOnly(node, image)));
    await site.untilWell();
    expect(await joined()).toEqual(NODES.map((node) => `${node} joined by munge`));

    site.breakNode("alpha1");
    await site.untilDrained("alpha1");
    await site.lab.verb("power", "alpha1", "off");
    await site.untilHealth("alpha1", "unknown");
    await site.lab.verb("power", "alpha1", "on");
    await bootReadOnly("alpha1", image);
    await site.rounds("alpha1", 4);
    await site.untilHealth("alpha1", "failing");
    expect((await site.inSlurm("alpha1")).reason).toContain(`drover: ${PROBE_FAULT}`);
    expect(typesOf(await eventsSince("--type", "repair"))).toEqual(["repair.drained"]);

    site.mendNode("alpha1");
    await site.untilWell();
    expect(site.timesDrained("alpha1")).toBe(1);
  });
});
