// What the author of a TypeScript plugin sees. It imports nothing, so that its declarations stand alone.

/** Seconds, or a text such as `90s`. */
export type Duration = number | string;
export type Status = "ok" | "warning" | "critical" | "unknown";
export type Severity = "info" | "warning" | "critical";
export type Payload = Record<string, unknown>;
/** A value that is missing, NaN or infinite was not measured, and is left out. */
export type Values = Readonly<Record<string, number | null | undefined>>;

interface ValueOfType {
  text: string;
  integer: number;
  number: number;
  flag: boolean;
  /** In seconds. */
  duration: number;
  /** In bytes. */
  size: number;
  list: readonly string[];
}

/** Without a default, the configuration must give a value. */
export type Parameter = {
  [Type in keyof ValueOfType]: {
    readonly type: Type;
    readonly default?: ValueOfType[Type];
    readonly help?: string;
    readonly min?: number;
    readonly max?: number;
    readonly choices?: readonly string[];
    readonly secret?: boolean;
  };
}[keyof ValueOfType];

export type Parameters = Readonly<Record<string, Parameter>>;
export type Config<P extends Parameters> = { readonly [Name in keyof P]: ValueOfType[P[Name]["type"]] };

export interface Address {
  readonly site: string;
  /** `@head` on the head. */
  readonly node: string;
  readonly plugin: string;
}

export interface Message {
  readonly type: string;
  /** In seconds since 1970, by the sender's clock. */
  readonly time: number;
  readonly sender: string;
  readonly payload: Payload & {
    readonly values?: Readonly<Record<string, number>>;
    readonly instances?: Readonly<Record<string, Readonly<Record<string, number>>>>;
  };
}

/** The step of a ladder that an effector is asked for. */
export interface Request {
  readonly check: string;
  readonly message: string;
  readonly options: string | null;
  /** In seconds. */
  readonly deadline: number;
}

/** A plugin on the head may name the node that it speaks of. */
export interface About {
  readonly node?: string;
}

/** May be kept, and used at any time. */
export interface Plugin<P extends Parameters = Parameters> {
  readonly address: Address;
  /** Always the newest. */
  readonly config: Config<P>;
  readonly stateDir: string;
  metric(name: string, values: Values, more?: About & { readonly instances?: Readonly<Record<string, Values>> }): void;
  fact(name: string, texts: Readonly<Record<string, string>>): void;
  event(name: string, message: string, severity?: Severity, more?: About & { readonly check?: string }): void;
  /** True is `ok`, and false `critical`. */
  check(name: string, status: Status | boolean, message?: string, more?: About): void;
  custom(name: string, payload: Payload): void;
  /** Now, or at the pace `every` for the time `lasting`. */
  requestSample(sensor: string, more?: About & { readonly every?: Duration; readonly lasting?: Duration }): void;
  publish(type: string, payload: Payload): void;
}

export interface Definition<P extends Parameters = Parameters> {
  readonly summary?: string;
  readonly produces?: readonly string[];
  readonly parameters?: P;
  readonly every?: Duration;
  readonly deadline?: Duration;
  /** An event-driven plugin begins listening here. */
  start?(plugin: Plugin<P>): unknown;
  stop?(plugin: Plugin<P>): unknown;
  /** `plugin.config` has changed. Without this, the plugin is stopped and started. */
  reconfigure?(plugin: Plugin<P>, previous: Config<P>): unknown;
}

export interface Sensor<P extends Parameters = Parameters> extends Definition<P> {
  sample?(plugin: Plugin<P>): unknown;
}

export interface Analyzer<P extends Parameters = Parameters> extends Definition<P> {
  readonly consumes?: readonly string[];
  consume?(plugin: Plugin<P>, message: Message): unknown;
  conclude?(plugin: Plugin<P>): unknown;
}

export interface Effector<P extends Parameters = Parameters> extends Definition<P> {
  /** Otherwise it waits for the start of a round. */
  readonly urgent?: boolean;
  /** A text that it returns says what was done. To fail the step, throw. */
  perform(plugin: Plugin<P>, request: Request): unknown;
}
