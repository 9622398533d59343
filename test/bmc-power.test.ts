// The head switches nodes: OpenIPMI's simulator through the real ipmitool, and a stand-in Redfish service.

import { createSocket } from "node:dgram";
import { expect, onTestFinished, test } from "vitest";
import { systemClock } from "../src/base/clock.ts";
import { bmcPower } from "../src/roles/features/bmc.ts";
import { BMC_KEYS } from "../src/sensors/site/bmc/settings.ts";
import { Lab } from "./support/lab.ts";
import { describeWith, needs } from "./support/peers.ts";
import { link, redfishService } from "./support/redfish.ts";
import { bmcNeeds } from "./support/site.ts";
import { eventually } from "./support/wait.ts";

const switchFor = (group: object) => bmcPower({ clock: systemClock }, () => ({ bmc: BMC_KEYS.bmc.parse(group) }));

async function freeUdpPort(): Promise<number> {
  const socket = createSocket("udp4");
  await new Promise<void>((resolve) => socket.bind(0, "127.0.0.1", resolve));
  const { port } = socket.address();
  await new Promise<void>((resolve) => socket.close(resolve));
  return port;
}

describeWith(bmcNeeds(), "IPMI", () => {
  test("each command stops or boots a lab host, and one that would change nothing is not sent", async () => {
    const lab = await Lab.up({ sites: ["alpha"] });
    onTestFinished(() => lab.down());
    const port = await freeUdpPort();
    await lab.verb("bmc", "alpha1", String(port));
    const group = { nodes: "alpha1", host: "127.0.0.1", port, user: "admin", password: "lab", cipher: 3 };
    const power = switchFor(group);
    const untilBoot = (count: number) => eventually(() => expect(lab.boots("alpha1")).toBe(count));

    await power.send("alpha1", "on");
    expect([await power.isOn("alpha1"), lab.logOf("alpha1", "power")]).toEqual([true, ""]);
    await power.send("alpha1", "shut-down");
    await eventually(async () => expect(await power.isOn("alpha1")).toBe(false));
    await power.send("alpha1", "cycle");
    await untilBoot(2);
    await power.send("alpha1", "cycle");
    await untilBoot(3);
    await power.send("alpha1", "off");
    expect(await lab.isOn("alpha1")).toBe(false);

    await expect(switchFor({ ...group, password: "wrong" }).send("alpha1", "on")).rejects.toThrow("password");
    await expect(power.send("alpha2", "on")).rejects.toThrow('alpha2 has no entry in "bmc"');
  });
});

describeWith([needs.program("openssl")], "Redfish", () => {
  const target = "/redfish/v1/Systems/1/Actions/ComputerSystem.Reset";
  async function system(PowerState: string, action: object = {}) {
    const Actions = { "#ComputerSystem.Reset": { target, ...action } };
    const info = { Parameters: [{ Name: "ResetType", AllowableValues: ["ForceRestart"] }] };
    const resources = { "Systems/1": { ...link("Systems/1"), Id: "1", PowerState, Actions }, ResetInfo: info };
    const { posts, group } = await redfishService({}, resources);
    return { posts, power: switchFor(group) };
  }
  const allowing = (...types: string[]) => ({ "ResetType@Redfish.AllowableValues": types });

  test.each([
    ["Off", "on", {}, ["On"]],
    ["Off", "cycle", {}, ["On"]],
    ["Off", "shut-down", allowing("PushPowerButton"), []],
    ["PoweringOn", "on", {}, []],
    ["On", "off", {}, ["ForceOff"]],
    ["On", "shut-down", {}, ["GracefulShutdown"]],
    ["On", "shut-down", allowing("ForceOff", "PushPowerButton"), ["PushPowerButton"]],
    ["On", "cycle", { "@Redfish.ActionInfo": "/redfish/v1/ResetInfo" }, ["ForceRestart"]],
  ])("%s and told %s, with %j, it gets %j", async (state, command, action, types) => {
    const { posts, power } = await system(state, action);
    await power.send("n1", command);
    expect(posts.received).toEqual(types.map((ResetType) => ({ url: target, ResetType })));
  });

  test("a refusal says why, and a soft stop never becomes a hard one", async () => {
    const { posts, power } = await system("On", allowing("ForceOff"));
    await expect(power.send("n1", "shut-down")).rejects.toThrow("does not allow GracefulShutdown or PushPowerButton");
    expect(posts.received).toEqual([]);
    posts.status = 403;
    await expect(power.send("n1", "off")).rejects.toThrow("u needs the role Operator");
  });
});
