// The head reads BMCs: OpenIPMI's simulator through the real ipmitool, and a stand-in Redfish service.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { describeGauge } from "../src/sensors/ipmi/gauge.ts";
import { drover, droverJson, startDaemon } from "./support/drover.ts";
import { describeWith, needs } from "./support/peers.ts";
import { link, redfishService } from "./support/redfish.ts";
import { scratchDir } from "./support/scratch.ts";
import { CONTROLLER, Site, siteNeeds } from "./support/site.ts";
import { eventually } from "./support/wait.ts";

describeWith([...siteNeeds(), needs.program("ipmi_sim"), needs.program("ipmitool")], "IPMI", () => {
  test("heat warns, drains when asked, and is logged once over a restart and a cleared log", {
    timeout: 180_000,
  }, async () => {
    const site = await Site.up();
    onTestFinished(() => site.lab.down());
    const ipmitool = (await site.lab.verb("bmc", "alpha1")).trim();
    const set = (sensor: string, value: number) => site.lab.verb("sensor", "alpha1", sensor, String(value));
    const untilLogged = (words: string) =>
      eventually(async () => expect(await site.lab.sh(CONTROLLER, `${ipmitool} sel elist`)).toContain(words));
    await set("fan", 1500);
    await untilLogged("Fan 1");
    await set("fan", 6000);
    await untilLogged("Deasserted");

    const passwordFile = join(site.lab.share, "bmc-password");
    writeFileSync(passwordFile, "lab\r\n", { mode: 0o600 });
    const bmc = { nodes: "alpha1", user: "admin", password_file: passwordFile, cipher: 3, every: "500ms" };
    await site.start({ bmc: [bmc] });
    const events = async (type: string) =>
      (await site.json<{ message: string }[]>("events", "--type", type)).map(({ message }) => message);
    const show = () => site.succeed("node", "show", "alpha1");
    await eventually(async () => expect(await events("bmc")).toEqual([expect.stringContaining("2 earlier entries")]));

    const heat = "CPU Temp is 95 C (limit 90 C)";
    await set("temp", 95);
    await eventually(async () => expect(await show()).toContain(heat));
    expect((await site.inSlurm("alpha1")).state).toBe("IDLE");
    await site.reconfigure({ bmc: [{ ...bmc, drain_on: "CPU*" }] });
    expect(await site.untilDrained("alpha1")).toBe(`drover: bmc-temperature: ${heat}`);
    expect(await events("bmc.log")).toHaveLength(2);

    await site.stop(CONTROLLER, "SIGKILL");
    await set("temp", 85);
    await site.startHead();
    await eventually(async () => expect(await events("bmc.log")).toHaveLength(3));
    await site.lab.sh(CONTROLLER, `${ipmitool} sel clear`);
    await set("temp", 40);
    await site.untilResumed("alpha1");
    await eventually(async () => expect(await events("bmc.log")).toHaveLength(4));
    expect((await events("bmc.log")).map((message) => message.split(", Reading")[0])).toEqual([
      "Temperature CPU Temp: Upper Non-critical going high, asserted",
      "Temperature CPU Temp: Upper Critical going high, asserted",
      "Temperature CPU Temp: Upper Critical going high, deasserted",
      "Temperature CPU Temp: Upper Non-critical going high, deasserted",
    ]);

    await site.lab.verb("power", "alpha1", "off");
    await eventually(async () => expect(await events("bmc.power")).toEqual(["the power is off"]));
    writeFileSync(passwordFile, "wrong\n");
    await eventually(async () => expect(await show()).toContain("check the host, user, password and cipher"));
  });
});

const GOOD = { State: "Enabled", Health: "OK" };

describeWith([needs.program("openssl")], "Redfish", () => {
  test("Thermal, Power and a paged log reach the node's page and its events", async () => {
    const hot = { Name: "CPU1", ReadingCelsius: 97, UpperThresholdCritical: 95, UpperThresholdFatal: 0, Status: GOOD };
    const { resources, group } = await redfishService(
      { Thermal: link("Thermal"), Power: link("Power") },
      {
        Thermal: { Temperatures: [hot, { Name: "CPU2", ReadingCelsius: null, Status: { State: "Absent" } }] },
        Power: {
          PowerControl: [{ PowerConsumedWatts: 344 }],
          PowerSupplies: [{ Name: "PS2", Status: { Health: "Critical" } }],
        },
      },
    );
    const config = { interval: "200ms", batch: "local", default_checks: false, bmc: [{ ...group, every: "200ms" }] };
    const env = { DROVER_HOME: scratchDir({ "drover.yaml": stringify(config) }), DROVER_NODE: "n1" };
    const up = startDaemon(["up", "--listen", "127.0.0.1:0"], { env });
    onTestFinished(async () => void (await up.stop()));
    await up.waitFor(/ready/);
    await eventually(async () => {
      const { stdout } = await drover(["node", "show", "n1"], { env });
      expect(stdout).toMatch(/warning.*CPU1 is 97 C \(limit 95 C\)/);
      expect(stdout).toMatch(/warning.*PS2: critical/);
    });
    const shown = JSON.stringify(await droverJson(["node", "show", "n1"], { env }));
    expect(shown).toContain("bmc.value_celsius{CPU1}");
    resources["Entries?$skip=1"] = { Members: [{ Id: "2", Message: "DIMM A3 failed", Severity: "Critical" }] };
    await eventually(async () =>
      expect(await droverJson(["events", "--type", "bmc"], { env })).toMatchObject([
        { type: "bmc.history", severity: "info" },
        { type: "bmc.log", node: "n1", severity: "critical", message: "DIMM A3 failed" },
      ]),
    );
  });

  test("the newer Sensors and subsystems are read, and each failure says what to do", async () => {
    const { resources, read } = await redfishService(
      { Sensors: link("Sensors"), ThermalSubsystem: link("Cooling"), EnvironmentMetrics: link("Environment") },
      {
        Sensors: { Members: [link("Sensors/in")] },
        "Sensors/in": {
          Id: "in",
          Name: "Inlet",
          Reading: 36,
          ReadingUnits: "Cel",
          Thresholds: { UpperCaution: { Reading: 35 } },
        },
        Cooling: { Fans: link("Fans") },
        Fans: { Members: [{ Id: "1", Name: "Bay 1", Status: { State: "UnavailableOffline", Health: "Critical" } }] },
        Environment: { PowerWatts: { Reading: 374 } },
      },
    );
    const state = await read();
    expect(state).toMatchObject({ poweredOn: true, watts: 374 });
    expect(state?.gauges.map(describeGauge)).toEqual(["Inlet is 36 C (limit 35 C)", "Bay 1: critical"]);
    await expect(read({ password: "other" })).rejects.toThrow("is refused (HTTP 401)");
    await expect(read({ ca_file: undefined })).rejects.toThrow("give ca_file, or insecure: true");
    await expect(read({ ca_file: undefined, insecure: true })).resolves.toMatchObject({ watts: 374 });
    await expect(read({ system: "2" })).rejects.toThrow('set "system" to the one that is this node; it has 1');
    const elsewhere = await redfishService({}, {});
    resources.Sensors = { Members: [{ "@odata.id": `https://127.0.0.1:${elsewhere.group.port}/redfish/v1/` }] };
    await expect(read()).rejects.toThrow("is on another host, and is not followed");
  });
});
