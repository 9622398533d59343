// From Drover's name of a series to Prometheus's: `filesystem.used_bytes{/tmp}` is
// `drover_filesystem_used_bytes{mountpoint="/tmp"}`. It depends on the name alone, and no two series get the same.

import { type Labels, Memo, type PromSeries, promSeries } from "./series.ts";

/** Never `instance` or `job`, which Prometheus keeps for the target of a scrape. */
const INSTANCE_LABELS: ReadonlyMap<string, string> = new Map([
  ["bmc", "sensor"],
  ["dcache", "pool"],
  ["disk", "device"],
  ["ethernet", "device"],
  ["fan", "sensor"],
  ["filesystem", "mountpoint"],
  ["gpu", "gpu"],
  ["impact", "plugin"],
  ["infiniband", "port"],
  ["job", "job_id"],
  ["link", "peer"],
  ["lustre", "filesystem"],
  ["network", "device"],
  ["nfs", "mountpoint"],
  ["probe", "probe"],
  ["process", "process"],
  ["smart", "device"],
  ["snmp", "device"],
  ["temperature", "sensor"],
]);

/** How the names of site-state.ts begin, and `reading`, which is put before a sensor's name that begins so. */
const RESERVED = /^(batch|check|head|node|reading|repair|site|subcluster)(_|$)/;
/** Prometheus reads a type into these endings. */
const TYPED_ENDING = /_(bucket|count|sum|total)$/;
const BITS = /_bits(?=_|$)/;

const remembered = new Memo<PromSeries>();

export function seriesOfReading(name: string): PromSeries {
  return remembered.get(name, translate);
}

function translate(whole: string): PromSeries {
  const [, metric = whole, instance] = /^([^{]*)\{(.*)\}$/s.exec(whole) ?? [];
  const [group = ""] = metric.split(".");
  const snakeCase = metric
    .replace(/([a-z0-9])([A-Z])/g, "$1_$2")
    .toLowerCase()
    .replace(/[^a-z0-9_]+/g, "_");
  const words = `${RESERVED.test(snakeCase) ? "reading_" : ""}${snakeCase.replace(BITS, "_bytes")}`;
  const name = `drover_${words}`;

  // Where the name does not lead back to Drover's, a label does. An empty label counts as absent.
  const leadsBack = words.replace("_", ".") === metric && instance !== "";
  const labels: Labels = {
    ...(instance ? { [INSTANCE_LABELS.get(group) ?? "item"]: instance } : {}),
    ...(leadsBack ? {} : { metric: instance === "" ? whole : metric }),
  };
  const type = TYPED_ENDING.test(name) ? "untyped" : "gauge";
  return promSeries({ name, type, help: `Drover's reading ${metric}` }, labels, BITS.test(snakeCase) ? 1 / 8 : 1);
}
