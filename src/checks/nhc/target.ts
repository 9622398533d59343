// The target of an nhc.conf line, as the `nodes` or `hosts` of a check.

import { InputError } from "../../base/errors.ts";
import { NODE_NAME } from "../../base/hostlist.ts";
import { isRange, parseMatch, rangeAsHostlist } from "../match-string.ts";

export interface TargetKeys {
  readonly nodes?: string;
  readonly hosts?: string;
}

// All that NHC understands between braces.
const PLAIN_GROUP = /^[\w-]+(\d[-.a-zA-Z\d]*|\[\d+-\d+\][-.a-zA-Z\d]*)$/;

export function targetKeys(target: string, warn: (message: string) => void): TargetKeys {
  if (target === "*") return {};
  const body = target.replace(/^!/, "");
  if (/^[@%<+=~^&](?!\()|\s/.test(body) && !body.startsWith("/") && !isRange(body)) {
    throw new InputError(`the target ${target} needs one of NHC's external matchers; give the check its nodes by hand`);
  }
  parseMatch(target);
  if (isRange(body)) warnOfRange(body, warn);
  const list = isRange(body) ? rangeAsHostlist(body) : body;
  // Drover's names for nodes have no domain.
  const isPlain = body === target && !list.includes(".") && (isRange(body) || NODE_NAME.test(body));
  return isPlain ? { nodes: list } : { hosts: target };
}

function warnOfRange(range: string, warn: (message: string) => void): void {
  const groups = range.slice(1, -1).split(/,(?![^[]*\])/);
  const odd = groups.find((group) => !PLAIN_GROUP.test(group));
  if (odd !== undefined) warn(`NHC stops reading ${range} at "${odd}"; Drover reads all of it`);
  const uneven = [...range.matchAll(/\[(\d+)-(\d+)\]/g)].find(([, low = "", high = ""]) => low.length !== high.length);
  if (uneven) warn(`to NHC, ${uneven[0]} covers only numbers padded with zeros; to Drover, the unpadded ones too`);
}
