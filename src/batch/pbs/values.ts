// Numbers, sizes and times as PBS prints them. These only describe a site, so what is not understood is left out.

import { parseSize } from "../../base/units.ts";

export const TIME = /^\d+(:\d+){0,2}$/;

export function numberOf(text = ""): number | undefined {
  return /^-?\d+(\.\d+)?$/.test(text) ? Number(text) : undefined;
}

/** Such as 16438604kb. */
export function sizeOf(text = ""): number | undefined {
  return parseSize(text);
}

export function secondsOf(text = ""): number | undefined {
  return TIME.test(text) ? text.split(":").reduce((seconds, part) => seconds * 60 + Number(part), 0) : undefined;
}

/** Of OpenPBS's limits, such as `[u:PBS_GENERIC=5],[o:PBS_ALL=100]`, the one for all users together. */
export function overallLimitOf(text = ""): number | undefined {
  return numberOf(/\[o:PBS_ALL *= *(\d+)\]/.exec(text)?.[1]);
}
