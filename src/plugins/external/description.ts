// Holds what a plugin says of itself to the rules, before anything is built on it.

import { nearest, oneLine } from "../../base/text.ts";
import type { Parameter, ParameterValue, PluginDescription } from "../../contracts/plugin-protocol.ts";
import { readParameter } from "../parameters.ts";
import { whyNotPermitted, whyNotTypeName } from "./permitted-types.ts";

const CONSUMABLE = ["metric", "fact", "event", "check", "custom", "control", "health", "job", "batch", "plugins"];
const MAX_PARAMETERS = 100;
const SHORTEST_SECONDS = 0.1;
const LONGEST_SECONDS = 86_400;

/** Each reads on its own. None if the description is sound. */
export function descriptionFaults(description: PluginDescription): string[] {
  const { kind, produces, consumes, parameters } = description;
  const faults: string[] = [];
  const note = (subject: string, why: string | undefined): void => {
    if (why !== undefined) faults.push(`${oneLine(subject, 150)}: ${why}`);
  };
  for (const type of produces) note(`it may not produce "${type}"`, whyNotPermitted(type));
  for (const type of consumes) note(`it cannot consume "${type}"`, whyNotTypeName(type) ?? whyNeverSent(type));
  if (kind === "sensor" && produces.length === 0) {
    faults.push('a sensor must name what it publishes in "produces", such as metric.licences');
  }
  for (const key of ["every", "deadline"] as const) {
    const seconds = description[key] ?? SHORTEST_SECONDS;
    if (seconds < SHORTEST_SECONDS || seconds > LONGEST_SECONDS) note(`"${key}"`, "expected from 100ms to 24h");
  }
  if (Object.keys(parameters).length > MAX_PARAMETERS) faults.push(`it has more than ${MAX_PARAMETERS} parameters`);
  for (const [name, parameter] of Object.entries(parameters)) note(`the parameter ${name}`, whyUnsound(parameter));
  return faults;
}

function whyNeverSent(type: string): string | undefined {
  const [family = ""] = type.split(".");
  if (CONSUMABLE.includes(family)) return undefined;
  const likely = nearest(family, CONSUMABLE);
  return likely ? `did you mean "${type.replace(family, likely)}"?` : `types begin with ${CONSUMABLE.join(", ")}`;
}

function whyUnsound(parameter: Parameter): string | undefined {
  const { type, min, max, choices, default: given } = parameter;
  const isText = type === "text" || type === "list";
  if ((min ?? max) !== undefined && (isText || type === "flag")) return `min and max do not go with the type ${type}`;
  if (min !== undefined && max !== undefined && min > max) return "its min is above its max";
  if (choices && !isText) return `choices do not go with the type ${type}`;
  if (choices?.length === 0) return "its list of choices is empty";
  if (given === undefined) return undefined;
  const misfit = whyMisfit(parameter, given);
  return misfit && `its default does not fit: ${misfit}`;
}

/** A default reaches the plugin as it is, so it must already be what a typed value is read as. */
function whyMisfit(parameter: Parameter, given: ParameterValue): string | undefined {
  const isSeconds = parameter.type === "duration" && typeof given === "number";
  const reading = readParameter(parameter, isSeconds ? `${given}s` : given);
  if (reading.fault !== undefined) return reading.fault;
  if (isSeconds || JSON.stringify(reading.value) === JSON.stringify(given)) return undefined;
  return parameter.secret ? `expected ${parameter.type}` : `write it as ${JSON.stringify(reading.value)}`;
}
