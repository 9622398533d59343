// What a plugin is. Sensors produce messages, analyzers turn messages into conclusions, effectors act.

import type * as z from "zod";
import type { Envelope, MessageType } from "../contracts/envelope.ts";

export interface PluginContext {
  /** Throws for a type that the plugin did not declare. May be kept, and called at any time until `close`. */
  publish<Payload>(type: MessageType<Payload>, payload: Payload): void;
}

interface PluginBase {
  /** Unique within its coordinator. */
  readonly name: string;
  /** Declaring a family covers its members. */
  readonly produces: readonly MessageType[];
  /** Any kind may listen, as an analyzer does. */
  readonly consumes?: readonly string[];
  consume?(envelope: Envelope, context: PluginContext): void;
  /** Called once. An event-driven plugin begins listening here. */
  start?(context: PluginContext): void;
  close?(): void;
  /** Of a plugin with a process of its own: the CPU time of that process and its children so far. */
  cpuMs?(): number;
  /** Of one that tells of its own failures: what is wrong now, to follow its name. */
  fault?(): string | undefined;
}

export interface Sensor extends PluginBase {
  readonly kind: "sensor";
  /** Sampled at each wall-clock multiple of this. Default: every round. */
  readonly everyMs?: number;
  /** How long a sample may take before the sensor counts as hung. Default 60 s; Infinity if it keeps its own. */
  readonly deadlineMs?: number;
  /**
   * Called when it is due, but never while its last call is outstanding. It must not block. `maxAgeMs` is given when
   * that is sooner than its own pace: it should then reuse no older reading.
   */
  sample?(context: PluginContext, maxAgeMs?: number): void | Promise<void>;
}

export interface Analyzer extends PluginBase {
  readonly kind: "analyzer";
  /** Type names. `metric` covers `metric.cpu`. */
  readonly consumes: readonly string[];
  /** Of `conclude`, as for a sensor. */
  readonly everyMs?: number;
  readonly deadlineMs?: number;
  consume(envelope: Envelope, context: PluginContext): void;
  /** Called each round after the sensors, whose synchronous messages it has already consumed. Like `sample` otherwise. */
  conclude?(context: PluginContext): void | Promise<void>;
}

export interface Effector<Parameters = unknown> extends PluginBase {
  readonly kind: "effector";
  readonly parameters: z.ZodType<Parameters>;
  /** An external one: it is reached only as a step of a ladder, which the node's own rules can refuse. */
  readonly stepOnly?: boolean;
  /** If false, it waits for the start of a round, when all nodes wake anyway. Default: it acts at once. */
  readonly urgent?: boolean;
  /** Its result goes back to the head as JSON. */
  perform(parameters: Parameters, context: PluginContext): unknown;
}

export type Plugin = Sensor | Analyzer | Effector;

/** Stops messages at the boundary between a coordinator and the bus. */
export type Filter = (envelope: Envelope) => "pass" | "drop";
