// A TypeScript plugin's life under Drover: `hello`, then an answer to each line, in order, until the input ends.

import { createInterface } from "node:readline";
import type { PluginKind, PROTOCOL_VERSION, ToPlugin } from "../../contracts/plugin-protocol.ts";
import { publisher, seconds } from "./publisher.ts";
import type { Analyzer, Effector, Message, Plugin, Sensor } from "./types.ts";

type AnyDefinition = Sensor & Analyzer & Partial<Effector>;
type Call = Exclude<ToPlugin, { op: "message" }>;

// Importing the value would bring the schemas with it.
const PROTOCOL: typeof PROTOCOL_VERSION = 1;
const NEEDED = { sensor: ["sample", "start"], analyzer: ["consume", "conclude"], effector: ["perform"] } as const;
const EXIT_CRASHED = 1;
const EXIT_MISDECLARED = 2;

const writeToDrover = process.stdout.write.bind(process.stdout);

export function divertStandardOutput(): void {
  process.stdout.write = process.stderr.write.bind(process.stderr);
}

export function serve(kind: PluginKind, definition: AnyDefinition): void {
  divertStandardOutput();
  try {
    send({ op: "hello", protocol: PROTOCOL, ...describe(kind, definition) });
  } catch (error) {
    console.error(reasonOf(error));
    process.exit(EXIT_MISDECLARED);
  }
  process.on("uncaughtException", crash);
  new Session(definition).run().then(() => exit(0), crash);
}

function describe(kind: PluginKind, definition: AnyDefinition): object {
  if (!NEEDED[kind].some((method) => definition[method])) {
    throw new Error(`this ${kind} needs a method ${NEEDED[kind].map((method) => `${method}()`).join(" or ")}`);
  }
  const { summary, produces, consumes, parameters, urgent } = definition;
  return {
    kind,
    summary,
    produces,
    consumes,
    parameters,
    urgent,
    periodic: Boolean(definition.sample ?? definition.conclude),
    every: seconds("every", definition.every),
    deadline: seconds("deadline", definition.deadline),
  };
}

class Session {
  private plugin: { -readonly [Key in keyof Plugin]: Plugin[Key] } | undefined;

  constructor(private readonly definition: AnyDefinition) {}

  async run(): Promise<void> {
    const lines = createInterface({ input: process.stdin });
    process.once("SIGTERM", () => lines.close());
    for await (const text of lines) {
      if (text.trim() !== "") await this.handle(JSON.parse(text));
    }
    if (this.plugin) await this.definition.stop?.(this.plugin);
  }

  private async handle(line: ToPlugin): Promise<void> {
    if (!("id" in line)) {
      if (line.op === "message" && this.plugin) await this.definition.consume?.(this.plugin, line as Message);
      return;
    }
    try {
      const result = await this.answer(line);
      send({ op: "done", id: line.id, result: result?.slice(0, 1000) });
    } catch (error) {
      console.error(error);
      send({ op: "failed", id: line.id, error: reasonOf(error) });
    }
  }

  private async answer(call: Call): Promise<string | undefined> {
    const { definition, plugin } = this;
    if (call.op === "ping") return undefined;
    if (call.op === "init") {
      const helpers = publisher(definition.produces ?? [], (type, payload) => send({ op: "publish", type, payload }));
      const started = { ...helpers, address: call.address, config: call.config, stateDir: call.stateDir };
      await definition.start?.(started);
      this.plugin = started;
      return undefined;
    }
    if (!plugin) throw new Error(`${call.op} came before a successful init`);
    switch (call.op) {
      case "configure": {
        const previous = plugin.config;
        plugin.config = call.config;
        if (JSON.stringify(previous) !== JSON.stringify(call.config)) await this.reconfigure(plugin, previous);
        return undefined;
      }
      case "sample":
      case "conclude":
        await definition[call.op]?.(plugin);
        return undefined;
      case "perform": {
        if (!definition.perform) throw new Error("this plugin has no perform()");
        const result = await definition.perform(plugin, call.request);
        if (result === false) throw new Error("perform() returned false");
        return typeof result === "string" ? result : undefined;
      }
      default:
        throw new Error(`this SDK does not know the call ${(call as Call).op}`);
    }
  }

  private async reconfigure(plugin: Plugin, previous: Plugin["config"]): Promise<void> {
    if (this.definition.reconfigure) {
      await this.definition.reconfigure(plugin, previous);
      return;
    }
    await this.definition.stop?.(plugin);
    await this.definition.start?.(plugin);
  }
}

function send(line: object): void {
  writeToDrover(`${JSON.stringify(line)}\n`);
}

function reasonOf(error: unknown): string {
  return (error instanceof Error ? error.message : String(error)).replace(/\s+/g, " ").slice(0, 1000);
}

/** No call is waiting for an answer. Going on would leave its checks at their last verdict. */
function crash(error: unknown): void {
  console.error(error);
  console.error(reasonOf(error));
  exit(EXIT_CRASHED);
}

function exit(status: number): void {
  writeToDrover("", () => process.exit(status));
}
