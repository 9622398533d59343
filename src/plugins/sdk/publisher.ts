// The helpers by which a TypeScript plugin publishes.

import { parseDuration } from "../../base/units.ts";
import { isWithin } from "../../contracts/envelope.ts";
import type { Duration, Payload, Plugin, Values } from "./types.ts";

type Publisher = Omit<Plugin, "address" | "config" | "stateDir">;

export function seconds(what: string, given: Duration | undefined): number | undefined {
  if (given === undefined) return undefined;
  const amount = typeof given === "number" ? given : (parseDuration(given) ?? 0) / 1000;
  if (amount > 0 && Number.isFinite(amount)) return amount;
  throw new Error(`${what}: expected seconds or a duration such as "90s", not ${given}`);
}

export function publisher(produces: readonly string[], send: (type: string, payload: Payload) => void): Publisher {
  function publish(type: string, payload: Payload): void {
    if (!produces.some((declared) => isWithin(type, declared))) throw new Error(`"${type}" is not in produces`);
    send(type, payload);
  }
  return {
    publish,
    metric(name, values, { instances, node } = {}) {
      publish(`metric.${name}`, {
        values: measured(values),
        instances: instances && mapValues(instances, measured),
        node,
      });
    },
    fact(name, texts) {
      const clipped = mapValues(texts, (text) => String(text).slice(0, 500));
      publish(`fact.${name}`, clipped);
    },
    event(name, message, severity = "info", more = {}) {
      publish(`event.${name}`, { ...more, severity, message: message.slice(0, 2000) });
    },
    check(name, verdict, message = "", more = {}) {
      let status = verdict;
      if (typeof verdict === "boolean") status = verdict ? "ok" : "critical";
      publish(`check.${name}`, { ...more, status, message: message.slice(0, 1000) });
    },
    custom(name, payload) {
      publish(`custom.${name}`, payload);
    },
    requestSample(sensor, { every, lasting, node } = {}) {
      if ((every === undefined) !== (lasting === undefined)) throw new Error("give both every and lasting, or neither");
      publish("control.sample", { sensor, every: seconds("every", every), for: seconds("lasting", lasting), node });
    },
  };
}

function measured(values: Values): Values {
  const given = Object.entries(values).filter(([, value]) => value !== null && value !== undefined);
  const wrong = given.find(([, value]) => typeof value !== "number");
  if (wrong) throw new Error(`the value "${wrong[0]}" of a metric must be a number, not a ${typeof wrong[1]}`);
  return Object.fromEntries(given.filter(([, value]) => Number.isFinite(value)));
}

function mapValues<From, To>(map: Readonly<Record<string, From>>, change: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(map).map(([name, value]) => [name, change(value)]));
}
