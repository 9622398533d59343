// Real plugin processes under a real coordinator, on a clock that the test steps.

import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { silentLog } from "../../src/base/log.ts";
import { PluginVerdicts } from "../../src/checks/plugin-verdicts.ts";
import { carries, type Envelope, isWithin } from "../../src/contracts/envelope.ts";
import { EVENT } from "../../src/contracts/events.ts";
import { type PluginDescription, pluginDescription } from "../../src/contracts/plugin-protocol.ts";
import { CHECK_RESULT } from "../../src/contracts/plugins.ts";
import { TypeRegistry } from "../../src/contracts/registry.ts";
import { Coordinator } from "../../src/plugins/coordinator.ts";
import { ExternalPlugin, type ExternalPluginOptions } from "../../src/plugins/external/external-plugin.ts";
import { readPluginFolder } from "../../src/plugins/external/folder.ts";
import { ManualClock } from "./manual-clock.ts";
import { scratchDir } from "./scratch.ts";

export function soon<T>(probe: () => T): Promise<T> {
  return vi.waitFor(probe, { timeout: 25_000, interval: 5 });
}

export function isAlive(pid: number | string): boolean {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "latin1"));
  } catch {
    return false;
  }
}

/** A folder of that name that anyone may read. A file that starts with #! is executable. */
export function pluginFolder(files: Record<string, string>, name = "probe"): string {
  const entries = Object.entries(files);
  const root = scratchDir(Object.fromEntries(entries.map(([file, text]) => [`${name}/${file}`, text])));
  chmodSync(root, 0o755);
  for (const [file, text] of entries) if (text.startsWith("#!")) chmodSync(join(root, name, file), 0o755);
  return join(root, name);
}

type Handlers = Partial<Record<"init" | "configure" | "sample" | "conclude" | "ping" | "perform" | "message", string>>;

/** The protocol without an SDK, which would keep the plugin from misbehaving. A handler is Python, and sees `line`. */
export function rawPlugin(hello: object, handlers: Handlers): string {
  return `
import json, os, subprocess, sys, time
def say(**words): print(json.dumps(words), flush=True)
def publish(type, **payload): say(op="publish", type=type, payload=payload)
def ok(): publish("check.probe", status="ok", message="fine")
say(op="hello", protocol=1, **json.loads(${JSON.stringify(JSON.stringify(hello))}))
handlers = ${JSON.stringify(handlers)}
for text in sys.stdin:
    line = json.loads(text)
    config = line.get("config", globals().get("config"))
    state = line.get("stateDir", globals().get("state"))
    result = None
    try:
        exec(handlers.get(line["op"], ""))
    except ValueError as error:
        say(op="failed", id=line["id"], error=str(error))
    else:
        if "id" in line: say(op="done", id=line["id"], result=result)
`;
}

export class PluginHost {
  readonly clock = new ManualClock();
  readonly logged: string[] = [];
  readonly coordinator: Coordinator;
  private readonly seen: Envelope[] = [];
  private readonly verdicts = new PluginVerdicts(this.clock);
  private readonly plugins: ExternalPlugin[] = [];

  constructor(private readonly node = "n1") {
    const types = new TypeRegistry();
    this.coordinator = new Coordinator({ sender: node, clock: this.clock, log: silentLog, types, send() {} });
    this.coordinator.add({
      kind: "analyzer",
      name: "witness",
      produces: [],
      consumes: ["metric", "fact", "event", "check", "custom", "control", "health"],
      consume: (envelope) => {
        this.seen.push(envelope);
        if (carries(envelope, CHECK_RESULT)) this.verdicts.take(envelope.type.slice("check.".length), envelope.payload);
      },
    });
    onTestFinished(async () => {
      const closed = Promise.all(this.plugins.map((plugin) => plugin.close()));
      await this.clock.advance(2000);
      await closed;
    });
  }

  /** By default a sensor that produces `check.probe`, `metric.probe`, `fact.probe` and `event.probe`. */
  raw(handlers: Handlers, said: Partial<PluginDescription> = {}, options: Partial<ExternalPluginOptions> = {}) {
    const produces = ["check.probe", "metric.probe", "fact.probe", "event.probe"];
    const description = pluginDescription.parse({ kind: "sensor", produces, ...said });
    const dir = pluginFolder({ "plugin.py": rawPlugin(description, handlers) });
    const launch = { kind: "python", file: "plugin.py" } as const;
    return this.add(options.address?.plugin ?? "probe", { dir, launch, description, ...options });
  }

  async folder(dir: string, config: ExternalPluginOptions["config"] = {}) {
    const { name, launch, description } = await readPluginFolder(dir);
    return this.add(name, { dir, launch, description, config });
  }

  payloads(type: string): unknown[] {
    return this.seen.filter((envelope) => isWithin(envelope.type, type)).map(({ payload }) => payload);
  }

  events(): string[] {
    return this.seen.flatMap((one) => (carries(one, EVENT) ? `${one.type}: ${one.payload.message}` : []));
  }

  verdict(id = "probe") {
    return this.verdicts.verdictOf(id);
  }

  private add(
    name: string,
    options: Pick<ExternalPluginOptions, "dir" | "launch" | "description"> & Partial<ExternalPluginOptions>,
  ) {
    const stateDir = join(options.dir, "../state");
    const plugin = new ExternalPlugin({
      address: { site: "alpha", node: this.node, plugin: name },
      config: {},
      stateDir,
      clock: this.clock,
      log: { ...silentLog, info: (text) => this.logged.push(text) },
      intervalMs: () => 10_000,
      onChange: () => this.verdicts.setSources(this.plugins),
      ...options,
    });
    this.plugins.push(plugin);
    this.verdicts.setSources(this.plugins);
    this.coordinator.add(plugin.plugin);
    return Object.assign(plugin, { inState: (file: string) => join(stateDir, file) });
  }
}

export function written(path: string): Promise<void> {
  return soon(() => {
    if (!existsSync(path)) throw new Error(`${path} has not been written`);
  });
}
