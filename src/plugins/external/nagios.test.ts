import { statfsSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { describeWith, needs } from "../../../test/support/peers.ts";
import { PluginHost, pluginFolder, soon, written } from "../../../test/support/plugin-host.ts";
import { freePort } from "../../../test/support/scratch.ts";
import type { ParameterValues } from "../../contracts/plugin-protocol.ts";
import { readNagiosOutput } from "./nagios-output.ts";

const STANDARD = "/usr/lib/nagios/plugins";

async function sampled(yaml: string, config: ParameterValues = {}, script = "") {
  const host = new PluginHost();
  const dir = pluginFolder({ "plugin.yaml": yaml, check: `#!/bin/sh\n${script}\n` });
  const plugin = await host.folder(dir, config);
  await plugin.refresh().catch(() => {});
  const instances = () => (host.payloads("metric.probe").at(-1) as { instances: object } | undefined)?.instances;
  return { host, plugin, dir, instances };
}

describe("performance data", () => {
  test.each([
    ["load1=0.5;1;2;0; users=3", { load1: { value: 0.5 }, users: { value: 3 } }],
    ["'in use'=5% 'it''s = odd'=-2;@1:3;~:5", { "in use": { percent: 5 }, "it's = odd": { value: -2 } }],
    ["a=1.5s b=0.7ms c=3us", { a: { seconds: 1.5 }, b: { seconds: 0.0007 }, c: { seconds: 0.000003 } }],
    ["/=2B /a=2KB /b=2MiB", { "/": { bytes: 2 }, "/a": { bytes: 2048 }, "/b": { bytes: 2_097_152 } }],
    ["a=1GB b=1TB c=7c", { a: { bytes: 2 ** 30 }, b: { bytes: 2 ** 40 }, c: { total: 7 } }],
    ["a=U;1;2 b=;1 c=nan d=1e999 e=1.2.3 =4 f=5", { f: { value: 5 } }],
    ["a=1,5s b=.5 c=1e3 d=+2.", { a: { seconds: 1.5 }, b: { value: 0.5 }, c: { value: 1000 }, d: { value: 2 } }],
    ["cpu temp=41C, fan=900RPM\r", { "cpu temp": { value: 41 }, fan: { value: 900 } }],
    ["a=1 | b=2constructor", { a: { value: 1 }, b: { value: 2 } }],
    ["no data here", {}],
  ])("%s", (data, instances) => {
    expect(readNagiosOutput(`FINE | ${data}\n`)).toEqual({ text: "FINE", instances });
  });

  test("goes on after the bar in the long output, and not before it", () => {
    expect(readNagiosOutput("OK: two | a=1\nfirst x=9\nsecond | b=2\nc=3 d=4\n")).toEqual({
      text: "OK: two",
      instances: { a: { value: 1 }, b: { value: 2 }, c: { value: 3 }, d: { value: 4 } },
    });
  });
});

describeWith([needs.file(`${STANDARD}/check_dummy`)], "the standard monitoring plugins", () => {
  test("give each status, and take new parameters live and as plain text", async () => {
    const yaml = `nagios: [${STANDARD}/check_dummy, "{status}", "{text} {{text}}"]\nparameters: {status: 0, text: hi}`;
    const text = "$(exit) `x` ' \"";
    const { host, plugin } = await sampled(yaml, { status: "0", text });
    expect(host.verdict()).toEqual({ status: "ok", message: `OK: ${text} {text}` });
    for (const [index, status] of ["warning", "critical", "unknown"].entries()) {
      await plugin.configure({ status: String(index + 1), text: "so" });
      await soon(() => expect(host.verdict()).toEqual({ status, message: `${status.toUpperCase()}: so {text}` }));
    }
    expect(plugin.status).toMatchObject({ state: "running", faults: 0 });
  });

  test("check_load", async () => {
    const { host, instances } = await sampled(`nagios: [${STANDARD}/check_load, -w, "9999", -c, "9999"]`);
    const load = { value: expect.any(Number) };
    expect(instances()).toEqual({ load1: load, load5: load, load15: load });
    expect(host.verdict()).toEqual({ status: "ok", message: expect.stringMatching(/load average: [^|]*$/) });
  });

  test("check_disk", async () => {
    const { instances } = await sampled(`nagios: [${STANDARD}/check_disk, -w, 0%, -c, 0%, -p, /]`);
    const { blocks, bfree, bsize } = statfsSync("/");
    expect(instances()).toEqual({ "/": { bytes: expect.any(Number) } });
    const { "/": root } = instances() as Record<string, { bytes: number }>;
    expect((root?.bytes ?? 0) / ((blocks - bfree) * bsize)).toBeCloseTo(1, 0);
  });

  test("check_tcp", async () => {
    const port = await freePort();
    const yaml = `nagios: [${STANDARD}/check_tcp, -H, 127.0.0.1, -p, "${port}"]`;
    const { host, plugin, instances } = await sampled(yaml);
    expect(host.verdict()).toEqual({ status: "critical", message: expect.stringContaining("Connection refused") });
    const server = createServer((socket) => socket.on("error", () => {}).end());
    await new Promise<void>((resolve) => server.listen(port, "127.0.0.1", resolve));
    onTestFinished(() => void server.close());
    await plugin.refresh();
    expect([host.verdict().status, instances()]).toEqual(["ok", { time: { seconds: expect.any(Number) } }]);
  });
});

describe("a Nagios plugin", () => {
  test.each([
    ["printf 'no newline'", { status: "ok", message: "no newline" }],
    ["cat; echo 'only here' >&2; exit 2", { status: "critical", message: "only here" }],
    ["exit 1", { status: "warning", message: "check exited with status 1" }],
    ["echo OK; exit 4", { status: "unknown", message: "the plugin probe is failing: check exited with status 4: OK" }],
    ["echo OK; kill -9 $$", { status: "unknown", message: expect.stringContaining("exited with status 137") }],
    ["yes OK", { status: "unknown", message: "the plugin probe is failing: it printed more than 256 KiB" }],
  ])("that runs `%s`", async (script, verdict) => {
    expect((await sampled("nagios: ./check", {}, script)).host.verdict()).toEqual(verdict);
  });

  test("gets a word for each item of a list", async () => {
    const yaml = 'nagios: [./check, "{paths}", "-x{paths}"]\nparameters: {paths: [a]}';
    const { host } = await sampled(yaml, { paths: ["a b", "c"] }, 'printf "<%s>" "$@"');
    expect(host.verdict().message).toBe("<a b><c><-xa b,c>");
  });

  test("that hangs is ended at its deadline", async () => {
    const script = "if [ -e hang ]; then touch hung; sleep 600; fi";
    const { host, plugin, dir } = await sampled("nagios: ./check\ndeadline: 2s", {}, script);
    writeFileSync(join(dir, "hang"), "");
    host.coordinator.round();
    await written(join(dir, "hung"));
    await host.clock.advance(2000);
    await soon(() => expect(plugin.fault).toBe('is failing: it gave no answer to "sample" within 2s'));
  });
});
