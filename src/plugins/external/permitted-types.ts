// Which types an external plugin may produce. Whatever Drover's own decisions rest on is not among them.

import { isWithin, type MessageType } from "../../contracts/envelope.ts";
import { EVENT, HEAD_EVENTS } from "../../contracts/events.ts";
import { CHECK_RESULT, CONTROL_SAMPLE, CUSTOM } from "../../contracts/plugins.ts";
import { FACT, METRIC } from "../../contracts/readings.ts";

const FAMILIES: readonly MessageType[] = [METRIC, FACT, EVENT, CHECK_RESULT, CUSTOM];
const TYPE_NAME = /^[a-z][a-z0-9_-]*(\.[a-z0-9][a-z0-9_-]*)*$/;
const MAX_TYPE_LENGTH = 100;
const MAX_CHECK_ID_LENGTH = 64;

/** The groups of the built-in sensors and modules. A test holds this to what they declare. */
const BUILT_IN: Readonly<Record<string, string>> = {
  metric: `bmc clock clockspeed cpu dcache disk ecc ethernet fan filesystem gpu impact infiniband job link load
    lustre memory network nfs mailbox pressure process smart snmp system temperature`,
  fact: "cpu gpu inventory mounts system",
  event: "bmc check job log mail notify plugin",
};

export function builtInGroups(family: string): string[] {
  return BUILT_IN[family]?.split(/\s+/) ?? [];
}

export function whyNotTypeName(type: string): string | undefined {
  if (type.length <= MAX_TYPE_LENGTH && TYPE_NAME.test(type)) return undefined;
  return `a type is up to ${MAX_TYPE_LENGTH} lower-case letters, digits, - and _, in parts joined by dots`;
}

export function whyNotPermitted(type: string): string | undefined {
  if (type === "control" || type === CONTROL_SAMPLE.name) return undefined;
  const malformed = whyNotTypeName(type);
  if (malformed) return malformed;
  const [family = "", group] = type.split(".");
  if (!FAMILIES.some(({ name }) => name === family)) {
    return "a plugin may produce only metric.NAME, fact.NAME, event.NAME, check.NAME, custom.NAME and control.sample";
  }
  if (group === undefined && family !== CUSTOM.name) return `name what it is of, as in ${family}.licences`;
  if (family === CHECK_RESULT.name && type.length > family.length + 1 + MAX_CHECK_ID_LENGTH) {
    return `the id of a check has at most ${MAX_CHECK_ID_LENGTH} characters`;
  }
  const isOwn = builtInGroups(family).includes(group ?? "") || HEAD_EVENTS.some(({ name }) => isWithin(type, name));
  return isOwn ? `${family}.${group} is Drover's own; choose another name, such as ${family}.site-${group}` : undefined;
}

/** The registered form of a type, if a plugin may produce it. */
export function permittedType(type: string): MessageType | undefined {
  if (whyNotPermitted(type) !== undefined) return undefined;
  const family = FAMILIES.find(({ name }) => isWithin(type, name));
  return family ? { ...family, name: type } : CONTROL_SAMPLE;
}
