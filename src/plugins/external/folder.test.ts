import { join } from "node:path";
import { expect, test } from "vitest";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { describeWith, needs } from "../../../test/support/peers.ts";
import { pluginFolder, written } from "../../../test/support/plugin-host.ts";
import { InputError } from "../../base/errors.ts";
import { readPluginFolder } from "./folder.ts";

const HELLO = { op: "hello", protocol: 1, kind: "sensor", produces: ["metric.probe"] };

function saying(more: object): Record<string, string> {
  return { plugin: `#!/bin/sh\necho '${JSON.stringify({ ...HELLO, ...more })}'\n` };
}

function withParameter(limit: object): Record<string, string> {
  return saying({ parameters: { limit } });
}

async function refusal(dir: string, clock?: ManualClock): Promise<string> {
  const error = await readPluginFolder(dir, clock).catch((error: unknown) => error);
  expect(error).toBeInstanceOf(InputError);
  return (error as InputError).message.replaceAll(dir, "DIR");
}

describeWith([needs.program("python3")], "a plugin's folder", () => {
  const line = JSON.stringify(JSON.stringify(HELLO));

  test.each([
    [{ "plugin.py": `print(${line})` }, { kind: "python", file: "plugin.py" }],
    [{ "plugin.mjs": `console.log(${line}); setInterval(() => {}, 1000)` }, { kind: "node", file: "plugin.mjs" }],
    [saying({}), { kind: "program", argv: ["./plugin"] }],
    [
      { "plugin.yaml": "run: [cat, said]", said: JSON.stringify(HELLO) },
      { kind: "program", argv: ["cat", "said"] },
    ],
  ])("is launched by what it holds: %#", async (files, launch) => {
    const folder = await readPluginFolder(`${pluginFolder(files)}/`);
    expect(folder).toMatchObject({
      name: "probe",
      launch,
      description: { kind: "sensor", produces: ["metric.probe"] },
    });
  });

  test("describes a Nagios plugin, which need not be installed here", async () => {
    const yaml = `\ufeffNagios: [/opt/check_x, -w, "{Warn}", -c, {warn}, -p, 027000]\r
summary: Licences\r
every: 5 min\r
parameters:\r
  Warn: 1.50\r
  patience: {type: duration, default: 2m, min: 1}\r
  token: {secret: yes}\r
`;
    const { launch, description } = await readPluginFolder(pluginFolder({ "plugin.yaml": yaml }));
    expect(launch).toEqual({ kind: "nagios", argv: ["/opt/check_x", "-w", "{Warn}", "-c", "{warn}", "-p", "027000"] });
    expect(description).toMatchObject({ summary: "Licences", every: 300, produces: ["check.probe", "metric.probe"] });
    expect(description.parameters).toEqual({
      warn: { type: "text", default: "1.50" },
      patience: { type: "duration", default: 120, min: 1 },
      token: { type: "text", secret: true },
    });
  });

  test.each<[Record<string, string>, string]>([
    [{ "README.md": "" }, "DIR holds no plugin: expected plugin.py"],
    [{ "plugin.yml": "" }, "rename plugin.yml to plugin.yaml"],
    [{ "plugin.py": "", "plugin.mjs": "" }, "DIR holds plugin.py and plugin.mjs; keep one"],
    [{ plugin: "echo" }, "DIR/plugin is not executable; run: chmod +x DIR/plugin"],
    [{ plugin: "#!/bin/sh\r\necho\r\n" }, "and end without a CR?"],
    [{ "plugin.py": "x = 1" }, "before it said hello; does the file end by calling run()"],
    [{ "plugin.py": "print('starting')" }, 'printed "starting", which is not JSON'],
    [{ "plugin.py": "def f(:" }, "SyntaxError"],
    [saying({ protocol: 2 }), "speaks version 2 of the protocol"],
    [saying({ kind: "probe" }), "does not fit the protocol (kind: "],
    [saying({ op: "done", id: 1 }), 'its first line must be "hello"'],
    [saying({ produces: [] }), "a sensor must name what it publishes"],
    [saying({ produces: ["fact.system"] }), 'DIR: it may not produce "fact.system": fact.system is Drover\'s own'],
    [saying({ consumes: ["metrics.cpu"] }), 'did you mean "metric.cpu"?'],
    [saying({ every: 0.001 }), '"every": expected from 100ms to 24h'],
    [
      withParameter({ type: "integer", default: 1.5 }),
      "the parameter limit: its default does not fit: expected a whole",
    ],
    [withParameter({ type: "integer", default: "5" }), "write it as 5"],
    [withParameter({ type: "duration", default: 5, min: 10 }), "expected at least 10 seconds"],
    [withParameter({ type: "text", default: "c", choices: ["alpha"] }), "expected one of alpha"],
    [withParameter({ type: "number", min: 2, max: 1 }), "its min is above its max"],
    [{ "plugin.yaml": "nagois: [/x]" }, 'DIR/plugin.yaml:1:1: unknown key "nagois"; did you mean "nagios"?'],
    [{ "plugin.yaml": "nagios: /x -w 5" }, "DIR/plugin.yaml:1:9: nagios: this is a list of words"],
    [{ "plugin.yaml": "nagios: []" }, "expected a program"],
    [{ "plugin.yaml": "nagios: [/x]\nrun: [/y]" }, "give either run or nagios"],
    [
      { "plugin.yaml": 'nagios: [/x, "{wran}"]\nparameters: {warn: 1}' },
      ":1:14: nagios: {wran}: the plugin has no such parameter",
    ],
    [{ "plugin.yaml": 'nagios: ["{p}"]\nparameters: {p: /x}' }, "a parameter cannot name the program"],
    [{ "plugin.yaml": "nagios: [/x]\nparameters: {n: {type: size, default: big}}" }, ":2:39: default: expected a size"],
    [{ "plugin.yaml": "nagios: [/x]\nevery: 60" }, ":2:8: every: expected a duration"],
    [{ "plugin.yaml": "nagios: [./x]" }, "there is no file ./x"],
    [{ "plugin.yaml": "nagios: [../x]" }, "../x is outside the folder"],
    [{ "plugin.yaml": "nagios: [check_x]", check_x: "#!/bin/sh" }, "write ./check_x"],
  ])("is refused with the reason: %j", async (files, reason) => {
    expect(await refusal(pluginFolder(files))).toContain(reason);
  });

  test("is refused for its name", async () => {
    const files = { "plugin.yaml": "nagios: /x" };
    expect(await refusal(pluginFolder(files, "Check_X"))).toContain("rename the folder to check-x");
    expect(await refusal(pluginFolder(files, "load"))).toContain("rename the folder, for instance to nagios-load");
    expect(await refusal(join(pluginFolder(files), "plugin.yaml"))).toContain("give the folder");
  });

  test("is refused with the end of the traceback", async () => {
    const message = await refusal(pluginFolder({ "plugin.py": "\nimport numpie" }));
    expect(message.split("\n")).toEqual([
      "DIR: the plugin exited with status 1 before it said hello",
      "  Traceback (most recent call last):",
      '    File "DIR/plugin.py", line 2, in <module>',
      "      import numpie",
      "  ModuleNotFoundError: No module named 'numpie'",
    ]);
  });

  test("is refused if the plugin stays silent", async () => {
    const clock = new ManualClock();
    const dir = pluginFolder({ plugin: "#!/bin/sh\ntouch began; sleep 600" });
    const message = refusal(dir, clock);
    await written(join(dir, "began"));
    await clock.advance(30_000);
    expect(await message).toBe("DIR: the plugin did not say hello within 30s");
  });
});
