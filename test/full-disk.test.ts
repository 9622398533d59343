// A head whose home, with its store and its bus, is on a small tmpfs that something else fills to the last byte.

import { join } from "node:path";
import { expect, onTestFailed, onTestFinished, test } from "vitest";
import { describeWith } from "./support/peers.ts";
import { CONTROLLER, NODES, Site, siteNeeds, typesOf } from "./support/site.ts";
import { eventually } from "./support/wait.ts";

const WEBHOOK = `require("node:http").createServer((request, response) => {
  request.on("data", (part) => process.stdout.write(part)).on("end", () => response.end());
}).listen(9000, "127.0.0.1")`;

describeWith(siteNeeds(), "a full disk", () => {
  test("stops the archive with an alert, while nodes are drained and resumed; all recovers with room", async () => {
    const site = await Site.up();
    onTestFinished(() => site.lab.down());
    onTestFailed(() => console.log(site.logs()));
    const { lab, home } = site;
    const webhook = lab.spawn(CONTROLLER, [lab.node, "-e", WEBHOOK]);
    const receivers = [{ name: "ops", webhook: "http://127.0.0.1:9000/" }];
    const config = join(lab.share, "drover.yaml");
    site.writeConfig({ store: {}, notify: { group_wait: "0", group_interval: "500ms", receivers } }, config);
    // In the controller's own mount namespace.
    await lab.sh(CONTROLLER, `mkdir ${home}; mount -t tmpfs -o size=48m none ${home}; cp ${config} ${home}`);
    await site.init();
    await site.enroll(NODES.join(","));
    await site.startHead();
    await Promise.all(NODES.map((node) => site.startAgent(node)));
    await site.untilWell();
    const events = await site.watchEvents();

    // Like a runaway log, it also takes whatever is freed.
    const fill = `while [ ! -e ${lab.share}/enough ]; do cat /dev/zero >>${home}/hog; sleep 0.1; done; rm ${home}/hog`;
    lab.spawn(CONTROLLER, ["sh", "-c", fill]);
    await webhook.waitFor(/samples are not being archived: the store's disk is full/);
    await site.head.waitFor(/heard directly/);
    site.breakNode("alpha1");
    await site.untilDrained("alpha1");
    await webhook.waitFor(/broken by the test/);
    site.mendNode("alpha1");
    await site.untilResumed("alpha1");
    expect(await lab.sh(CONTROLLER, `stat -f -c %a ${home}`)).toBe("0\n");

    const freedAt = Date.now();
    await lab.sh(CONTROLLER, `touch ${lab.share}/enough`);
    await site.head.waitFor(/the bus stores reports again/);
    const story = ["archive.stopped", "check.failed", "repair.drained", "repair.resumed", "archive.resumed"];
    await eventually(async () => expect(typesOf(await events()).filter((type) => story.includes(type))).toEqual(story));
    await eventually(async () => {
      const [{ points }] = await site.json("metrics", "load.one", "--nodes", "alpha1", "--since", "5m");
      expect(Date.parse(points.at(-1)[0])).toBeGreaterThan(freedAt);
    });
    expect(typesOf(await events())).not.toContain("agent.silent");
  });
});
