// drover.yaml. Each capability owns the schema of its keys; they are joined here.

import * as z from "zod";
import { PROMETHEUS_KEYS } from "../archive/prometheus/settings.ts";
import { ARCHIVE_KEYS } from "../archive/samples/settings.ts";
import { choice, duration, endpoint, flag, parsedValue, size, text } from "../base/config-values.ts";
import { findConfigFile } from "../base/home.ts";
import { NODE_NAME } from "../base/hostlist.ts";
import { parseYaml, readYamlFile } from "../base/yaml-file.ts";
import type { CommandPolicy } from "../checks/command-policy.ts";
import { DECAY_KEYS } from "../checks/decay/settings.ts";
import { checkList, checksForNode, headCheckList } from "../checks/definitions.ts";
import { OVERTAKE_KEYS } from "../contracts/overtaking.ts";
import { SITE_KEYS } from "../contracts/site-list.ts";
import { whyUnfit } from "../contracts/step-fit.ts";
import { INVENTORY_KEYS } from "../fleet/inventory/settings.ts";
import { USER_KEYS } from "../identity/settings.ts";
import { DIRECTORY_KEYS } from "../info/directory/settings.ts";
import { LDAP_KEYS } from "../info/ldap/settings.ts";
import { INFO_KEYS } from "../info/settings.ts";
import { BROKER_KEYS } from "../jobs/settings.ts";
import { NETWORK_KEYS, peerFaults } from "../network/settings.ts";

import { NOTIFY_KEYS } from "../notify/settings.ts";
import { filterList } from "../plugins/filters.ts";
import { unknownGroup, unknownGroups } from "../plugins/layers.ts";
import { PLUGIN_KEYS } from "../plugins/settings.ts";
import { PROBE_KEYS } from "../probes/settings.ts";
import { INCIDENT_KEYS } from "../repair/incidents/settings.ts";
import { POWER_KEYS } from "../repair/power/settings.ts";
import { repairSettings } from "../repair/settings.ts";
import { STEP_KEYS } from "../repair/steps/settings.ts";
import { VERIFY_KEYS } from "../repair/verification/settings.ts";
import { BMC_KEYS } from "../sensors/site/bmc/settings.ts";
import { FACILITY_KEYS } from "../sensors/site/facilities/settings.ts";
import { SOURCE_KEYS } from "../sensors/site/sources/settings.ts";
import { SYSLOG_KEYS } from "../sensors/site/syslog/settings.ts";
import { STORE_KEYS } from "../store/settings.ts";

export const API_PORT = 7420;

const siteName = parsedValue("a name of letters, digits, _ . and -", (typed) =>
  NODE_NAME.test(typed) ? typed : undefined,
);

const busUrl = parsedValue("an address such as tls://nats.example.org:4222", (typed) =>
  /^(tls|nats):\/\/[^/@\s]+$/i.test(typed) && URL.canParse(typed) ? typed : undefined,
);

const keys = z.strictObject({
  site: siteName.optional(),
  batch: choice(["slurm", "pbs", "local"]).optional(),
  interval: duration.refine((ms) => ms >= 100 && ms <= 3_600_000, "expected from 100ms to 1h").prefault("10s"),
  listen: endpoint.optional(),
  bus: z.strictObject({ url: busUrl.optional(), listen: endpoint.prefault("0.0.0.0:4222") }).prefault({}),
  ...STORE_KEYS,
  default_checks: flag.prefault(true),
  checks: checkList.prefault([]),
  head_checks: headCheckList.optional(),
  filters: filterList.prefault([]),
  ...PLUGIN_KEYS,
  head_plugins: choice(["unprivileged", "own-account", "refuse"]).prefault("unprivileged"),
  ...INVENTORY_KEYS,
  ...BMC_KEYS,
  ...SYSLOG_KEYS,
  ...FACILITY_KEYS,
  ...SOURCE_KEYS,
  ...DECAY_KEYS,
  ...NOTIFY_KEYS,
  ...PROMETHEUS_KEYS,
  ...INCIDENT_KEYS,
  ...POWER_KEYS,
  ...VERIFY_KEYS,
  ...SITE_KEYS,
  ...USER_KEYS,
  ...ARCHIVE_KEYS,
  ...INFO_KEYS,
  ...NETWORK_KEYS,
  ...DIRECTORY_KEYS,
  ...LDAP_KEYS,
  ...BROKER_KEYS,
  ...OVERTAKE_KEYS,
  ...PROBE_KEYS,
  repair: repairSettings.prefault({}),
  agent: z
    .strictObject({
      commands: choice(["unprivileged", "root", "refuse"]).prefault("unprivileged"),
      plugins: choice(["unprivileged", "root", "refuse"]).prefault("unprivileged"),
      plugin_dir: text.refine((path) => path.startsWith("/"), "expected an absolute path").optional(),
      user: text.prefault("nobody"),
      spool_size: size.refine((bytes) => bytes >= 1 << 20, "expected at least 1M").prefault("64M"),
      ...STEP_KEYS,
    })
    .prefault({}),
});

/** A ladder under `repair.checks` must fit its check, as one in the check itself must. */
function checkLadders({ checks, head_checks = [], repair }: z.output<typeof keys>, context: z.RefinementCtx): void {
  for (const [name, { steps = [] }] of repair.checks ?? []) {
    const known = [...checks, ...head_checks, ...checksForNode([], true, "")];
    const subject = known.find(({ id }) => id.toLowerCase() === name)?.logic.subject ?? {};
    for (const [rung, step] of steps.entries()) {
      const message = step.clears ? "clears belongs in the check's own `repair` list" : whyUnfit(step, subject);
      if (message === undefined) continue;
      context.addIssue({ code: "custom", path: ["repair", "checks", name, "steps", rung], message });
    }
  }
}

const schema = keys.superRefine((config, context) => {
  checkLadders(config, context);
  const inRules = (config.info?.subclusters ?? []).flatMap(({ group }, index) =>
    unknownGroup(config, group, ["info", "subclusters", index, "group"]),
  );
  for (const { path, message } of [...unknownGroups(config), ...inRules]) {
    context.addIssue({ code: "custom", path: [...path], message });
  }
  for (const fault of peerFaults(config)) context.addIssue({ code: "custom", ...fault });
});

export type Config = z.infer<typeof schema> & {
  readonly path: string | undefined;
  /** The top-level keys that the file has. */
  readonly typedKeys: readonly string[];
};

/** `given` is the value of --config. */
export function loadConfig(home: string, given: string | undefined): Config {
  const path = findConfigFile(home, given);
  let typedKeys: string[] = [];
  const noting = z.preprocess((typed) => {
    typedKeys = Object.keys(typed ?? {});
    return typed;
  }, schema);
  const config = path === undefined ? schema.parse({}) : readYamlFile(path, noting);
  return { ...config, path, typedKeys };
}

/** For a text that is about to be saved at `path`. */
export function parseConfig(content: string, path: string): z.infer<typeof schema> {
  return parseYaml(content, path, schema);
}

/** How this node runs the commands of checks that come from a head. */
export function commandPolicy({ agent }: Config): CommandPolicy {
  if (agent.commands === "refuse") return { kind: "refuse" };
  return agent.commands === "root" ? { kind: "as-self" } : { kind: "as-user", user: agent.user };
}
