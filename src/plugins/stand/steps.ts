// Turns the steps of a test into what the stand does, and refuses those that make no sense for the plugin.

import { dirname, isAbsolute, join } from "node:path";
import { InputError } from "../../base/errors.ts";
import { nearest, oneLine } from "../../base/text.ts";
import { formatDuration } from "../../base/units.ts";
import { isWithin } from "../../contracts/envelope.ts";
import type { ParameterValues } from "../../contracts/plugin-protocol.ts";
import { checksOf } from "../../contracts/plugins.ts";
import { METRIC } from "../../contracts/readings.ts";
import { readParameter, whyUnknownParameter } from "../parameters.ts";
import { consumes, payloadOf, replayOf, whatItConsumes } from "./messages.ts";
import type { Action, Passage } from "./run-test.ts";
import { type Setting, STAND_NODE, type Stand } from "./stand.ts";
import type { Expectation, Step } from "./test-file.ts";

/** `file:line:column` of a part of the thing at hand. */
export type PlaceOf = (...part: PropertyKey[]) => string;

const MAX_ROUNDS = 100_000;

export function readParameters(
  { description }: Setting["plugin"],
  given: Readonly<Record<string, unknown>>,
  placeOf: PlaceOf,
): ParameterValues {
  const values = Object.entries(given).map(([name, typed]) => {
    const declared = Object.hasOwn(description.parameters, name) ? description.parameters[name] : undefined;
    const reading = declared
      ? readParameter(declared, typed)
      : { fault: whyUnknownParameter(name, Object.keys(description.parameters)) };
    if (reading.fault === undefined) return [name, reading.value] as const;
    throw new InputError(`${placeOf(name)}: ${oneLine(name, 60)}: ${reading.fault}`);
  });
  return Object.fromEntries(values);
}

export class Script {
  readonly passages: Passage[] = [];
  private config: ParameterValues;
  private plannedMs = 0;

  constructor(
    private readonly setting: Setting,
    private readonly file: string,
  ) {
    this.config = setting.config;
  }

  add(step: Step, placeOf: PlaceOf): void {
    let passage = this.passages.at(-1);
    if (!passage || (!step.expect && passage.expectations.length > 0)) {
      passage = { actions: [], expectations: [] };
      this.passages.push(passage);
    }
    if (step.expect) {
      this.checkExpectation(step.expect, (...part) => placeOf("expect", ...part));
      passage.expectations.push({ place: placeOf(), expectation: step.expect });
      return;
    }
    const outside = outsideAction(step);
    passage.actions.push({ place: placeOf(), isOutside: !!outside, run: outside ?? this.action(step, placeOf) });
  }

  private action(step: Step, placeOf: PlaceOf): Action["run"] {
    const { rounds, wait, send, generate, silence, replay, perform, configure } = step;
    if (rounds !== undefined || wait !== undefined) {
      const ms = this.spend(wait ?? (rounds ?? 0) * this.setting.intervalMs, placeOf());
      return (stand) => stand.wait(ms);
    }
    if (send) {
      this.needConsumer(send.type, placeOf("send", "type"));
      if (send.node !== undefined) this.needHead(placeOf("send", "node"));
      const payload = payloadOf(send, placeOf("send"));
      return (stand) => stand.send(send.type, send.node ?? STAND_NODE, payload);
    }
    if (generate) {
      this.needConsumer(`${METRIC.name}.${generate.metric.group}`, placeOf("generate", "metric"));
      if (generate.nodes) this.needHead(placeOf("generate", "nodes"));
      return (stand) => stand.generators.start(generate, generate.nodes ?? [STAND_NODE]);
    }
    if (silence) {
      return (stand) => {
        if (stand.generators.stop(silence) === 0) throw new Error("no such generator is running");
      };
    }
    if (replay !== undefined) return this.replay(replay, placeOf());
    if (perform) {
      this.needEffector(placeOf());
      const { check = "test", message = "failed on the test stand", options = null } = perform;
      return (stand) => stand.perform({ check, message, options: stand.scratch.expand(options) });
    }
    if (configure) {
      const changed = readParameters(this.setting.plugin, configure, (name) => placeOf("configure", name));
      const config = { ...this.config, ...changed };
      this.config = config;
      return (stand) => stand.configure(config);
    }
    return (stand) => stand.sample();
  }

  private replay(name: string, place: string): Action["run"] {
    const path = isAbsolute(name) ? name : join(dirname(this.file), name);
    const messages = replayOf(path, this.setting.plugin.description, this.setting.head);
    const firstTime = messages[0]?.time ?? 0;
    this.spend((messages.at(-1)?.time ?? 0) - firstTime, place);
    return async (stand) => {
      let reached = firstTime;
      for (const { time, type, sender, payload } of messages) {
        if (time > reached) {
          await stand.catchUp();
          await stand.wait(time - reached);
          reached = time;
        }
        if (stand.isHalted) return;
        await stand.send(type, sender, payload);
      }
    };
  }

  /** An expectation that is misspelt must not hold for that reason. */
  private checkExpectation(expectation: Expectation, placeOf: PlaceOf): void {
    const { description } = this.setting.plugin;
    const { published, not_published, check, node, result } = expectation;
    const type = published ?? not_published;
    const possible = [...description.produces, "event.plugin"];
    if (type !== undefined && !possible.some((declared) => isWithin(type, declared) || isWithin(declared, type))) {
      const place = placeOf(published === undefined ? "not_published" : "published");
      throw new InputError(`${place}: the plugin does not produce ${type}; ${hint(type, description.produces)}`);
    }
    const checks = checksOf(description);
    if (check !== undefined && !checks.includes(check)) {
      throw new InputError(`${placeOf("check")}: the plugin gives no check ${oneLine(check)}; ${hint(check, checks)}`);
    }
    if (node !== undefined) this.needHead(placeOf("node"));
    if (result !== undefined) this.needEffector(placeOf("result"));
  }

  private spend(ms: number, place: string): number {
    this.plannedMs += ms;
    if (this.plannedMs <= MAX_ROUNDS * this.setting.intervalMs) return ms;
    const limit = `the limit of ${MAX_ROUNDS} rounds; give the test a longer interval`;
    throw new InputError(`${place}: ${formatDuration(this.plannedMs)} is more than ${limit}`);
  }

  private needConsumer(type: string, place: string): void {
    const { description } = this.setting.plugin;
    if (consumes(description, type)) return;
    throw new InputError(`${place}: the plugin would not get ${type}: ${whatItConsumes(description)}`);
  }

  private needHead(place: string): void {
    if (!this.setting.head) throw new InputError(`${place}: a node knows only itself; give the test head: true`);
  }

  private needEffector(place: string): void {
    const { kind } = this.setting.plugin.description;
    if (kind !== "effector")
      throw new InputError(`${place}: only an effector performs, and this plugin's kind is ${kind}`);
  }
}

function outsideAction({ signal, write, append, remove }: Step): ((stand: Stand) => void) | undefined {
  if (signal) return (stand) => stand.signal(`SIG${signal}`);
  if (write) return ({ scratch }) => scratch.write(write.file, write.text, write.age);
  if (append) return ({ scratch }) => scratch.append(append.file, append.text);
  return remove === undefined ? undefined : ({ scratch }) => scratch.remove(remove);
}

function hint(word: string, known: readonly string[]): string {
  const likely = nearest(word, known);
  if (likely !== undefined) return `did you mean "${likely}"?`;
  return `it declares ${known.length === 0 ? "none" : known.join(", ")}`;
}
