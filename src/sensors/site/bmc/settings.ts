// The keys `bmc` and `bmc_concurrency`: how the head reaches the nodes' management controllers.

import * as z from "zod";
import {
  choice,
  count,
  duration,
  flag,
  hostlist,
  listOf,
  parsedValue,
  text,
  whenGiven,
} from "../../../base/config-values.ts";
import { PASSWORD_KEYS } from "../../../base/secret.ts";
import { namePatterns } from "../../ipmi/gauge.ts";

const OWN_KEYS = { ipmi: ["cipher", "privilege"], redfish: ["ca_file", "insecure", "system"] } as const;

function groupSchema() {
  const host = parsedValue(
    'a host name or address, in which {node} is the node\'s name, such as "{node}-bmc"',
    (typed) =>
      /^(\w[\w.-]*|[0-9a-f:]*:[0-9a-f]*:[0-9a-f:.]*)$/i.test(typed.replaceAll("{node}", "n")) ? typed : undefined,
  );
  const keys = z.strictObject({
    nodes: hostlist,
    host: host.prefault("{node}-bmc"),
    port: count.refine((port) => port >= 1 && port <= 65_535, "expected from 1 to 65535").optional(),
    protocol: choice(["ipmi", "redfish"]).prefault("ipmi"),
    user: text,
    ...PASSWORD_KEYS,
    cipher: count.refine((suite) => suite >= 1 && suite <= 17, "expected from 1 to 17").optional(),
    privilege: choice(["user", "operator", "administrator"]).optional(),
    ca_file: text.optional(),
    insecure: flag.optional(),
    system: text.optional(),
    every: duration.refine((ms) => ms >= 100 && ms <= 86_400_000, "expected from 100ms to 24h").prefault("1m"),
    timeout: duration.refine((ms) => ms >= 100 && ms <= 600_000, "expected from 100ms to 10m").prefault("1m"),
    drain_on: namePatterns().optional(),
    ignore: namePatterns().optional(),
  });
  return keys.superRefine((group, context) => {
    const refuse = (key: string, message: string): void => context.addIssue({ code: "custom", path: [key], message });
    if ((group.password === undefined) === (group.password_file === undefined)) {
      refuse("user", "give either password or password_file");
    }
    if (group.nodes.size > 1 && !`${group.host}${group.system}`.includes("{node}")) {
      refuse("host", "several nodes cannot have the same BMC; put {node} in the host");
    }
    if (group.insecure && group.ca_file !== undefined) refuse("insecure", "give either ca_file or insecure");
    const other = group.protocol === "ipmi" ? "redfish" : "ipmi";
    for (const key of OWN_KEYS[other]) {
      if (group[key] !== undefined) refuse(key, `${key} is for "protocol: ${other}"`);
    }
  });
}

export type BmcGroup = z.output<ReturnType<typeof groupSchema>>;

function groupList(): z.ZodType<BmcGroup[]> {
  return listOf(groupSchema()).superRefine((groups, context) => {
    for (const [index, { nodes }] of groups.entries()) {
      const twice = [...nodes].find((node) => groups.slice(0, index).some((earlier) => earlier.nodes.has(node)));
      if (twice === undefined) continue;
      context.addIssue({ code: "custom", path: [index, "nodes"], message: `${twice} already has a BMC` });
    }
  });
}

export const BMC_KEYS = {
  bmc: whenGiven(groupList),
  bmc_concurrency: whenGiven(() => count.refine((most) => most >= 1 && most <= 256, "expected from 1 to 256")),
};
