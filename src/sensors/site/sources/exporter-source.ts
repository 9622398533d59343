// Scrapes the exporters of a list of nodes, a bounded number at a time.

import { readFileSync } from "node:fs";
import type { Clock } from "../../../base/clock.ts";
import { DroverError, messageOf } from "../../../base/errors.ts";
import { type HttpRequest, httpRequest } from "../../../base/http-request.ts";
import { authorization } from "../../../base/secret.ts";
import { exporterMapping } from "./exporter-mapping.ts";
import { type Counters, ExporterValues } from "./exporter-values.ts";
import type { ExporterSettings } from "./settings.ts";
import type { Source, SourceHost } from "./source-report.ts";

interface Target {
  readonly node: string;
  latest: SourceHost;
  triedAt: number;
  counters?: Counters;
}

const MAX_BYTES = 16 << 20;

export function exporterSource(settings: ExporterSettings, hasAgent: (node: string) => boolean, clock: Clock): Source {
  const values = new ExporterValues(exporterMapping(settings.metrics));
  const targets = [...settings.nodes].map(
    (node): Target => ({ node, latest: lost(node, "not asked yet"), triedAt: 0 }),
  );

  const scrape = async (target: Target, access: Omit<HttpRequest, "url">): Promise<void> => {
    const url = settings.url.replaceAll("{node}", target.node);
    target.triedAt = clock.monotonic();
    try {
      const { status, body } = await httpRequest({ ...access, url });
      if (status !== 200) throw new DroverError(`it answers with the HTTP status ${status}`);
      const time = clock.now();
      const { counters, ...read } = values.read(body, { time, at: clock.monotonic() }, target.counters);
      if (read.samples.size + counters.values.size === 0) throw new DroverError("it has none of the mapped metrics");
      target.counters = counters;
      target.latest = { host: target.node, reportedAt: time, ...read };
    } catch (error) {
      target.latest = lost(target.node, messageOf(error));
    }
  };

  return {
    name: `exporters:${settings.name}`,
    description: `node_exporter at ${settings.url}`,
    everyMs: settings.every,
    waverMs: 0,
    async read(signal) {
      const access = accessOf(settings);
      const wanted = targets.filter(({ node }) => !hasAgent(node));
      // Nodes that do not answer go last and take turns, so that their deadlines do not hold up the news of the rest.
      const isLost = ({ latest, triedAt }: Target): boolean => latest.lost !== undefined && triedAt > 0;
      const retries = wanted.filter(isLost).sort((a, b) => a.triedAt - b.triedAt);
      const queue = [...wanted.filter((target) => !isLost(target)), ...retries].values();
      const retryUntil = clock.monotonic() + settings.every;
      const work = async (): Promise<void> => {
        for (const target of queue) {
          if (signal.aborted || (isLost(target) && clock.monotonic() > retryUntil)) return;
          await scrape(target, access);
        }
      };
      await Promise.all(Array.from({ length: settings.concurrency }, work));
      return { nodes: new Map(wanted.map(({ node, latest }) => [node, latest])), totals: [] };
    },
  };
}

function lost(host: string, why: string): SourceHost {
  return { host, reportedAt: 0, lost: `its exporter cannot be read: ${why}`, samples: new Map(), hardware: {} };
}

/** The files are read each time, so that a renewed one needs no reload. */
function accessOf(settings: ExporterSettings): Omit<HttpRequest, "url"> {
  const pem = (path: string | undefined): string | undefined => path && readFileSync(path, "utf8");
  return {
    headers: { accept: "text/plain;version=0.0.4", ...authorization(settings) },
    timeoutMs: settings.timeout,
    maxBytes: MAX_BYTES,
    ca: pem(settings.ca_file),
    cert: pem(settings.cert_file),
    key: pem(settings.key_file),
    insecure: settings.insecure,
  };
}
