// Reads the XML of gmond or gmetad, from a file or from HOST:PORT.

import { codeOf, DroverError, InputError, messageOf } from "../../../base/errors.ts";
import { FILE_CAUSES } from "../../../base/text-file.ts";
import { formatDuration } from "../../../base/units.ts";
import type { Observation } from "../../../contracts/observed.ts";
import { bytesOf, isFile } from "./byte-stream.ts";
import { GangliaDocument } from "./ganglia-document.ts";
import { gangliaMapping } from "./ganglia-mapping.ts";
import type { Mapping } from "./mapping.ts";
import { type Naming, nameHosts } from "./node-names.ts";
import { observedNode, type SourceReport } from "./source-report.ts";
import { XmlStream } from "./xml-stream.ts";

export interface GangliaLimits {
  readonly timeoutMs?: number;
  /** Of the XML, after unpacking. */
  readonly maxBytes?: number;
  readonly signal?: AbortSignal;
}

const USUAL_TIMEOUT_MS = 60_000;
const MAX_BYTES = 512 << 20;

/** `mapping` holds the site's own rows. Rejects with InputError for XML that is not whole and sound. */
export async function readGanglia(
  source: string,
  mapping: Mapping = [],
  aliases?: Naming["aliases"],
): Promise<Observation> {
  const { hosts, totals } = await readGangliaReport(source, gangliaMapping(mapping));
  const nodes = [...nameHosts(hosts, { aliases })].map(([name, host]) =>
    observedNode(name, host, host.lost !== undefined),
  );
  return { nodes, totals };
}

/** `mapping` is the whole table. */
export async function readGangliaReport(
  source: string,
  mapping: Mapping,
  { timeoutMs = USUAL_TIMEOUT_MS, maxBytes = MAX_BYTES, signal }: GangliaLimits = {},
): Promise<SourceReport> {
  const document = new GangliaDocument(mapping);
  const xml = new XmlStream(source, document, maxBytes);
  const deadline = AbortSignal.timeout(timeoutMs);
  let isSilent = true;
  try {
    for await (const chunk of bytesOf(source, signal ? AbortSignal.any([signal, deadline]) : deadline)) {
      isSilent = false;
      xml.write(chunk);
    }
  } catch (cause) {
    if (cause instanceof InputError) throw cause;
    const code = codeOf(cause) ?? "";
    const place = isSilent ? source : xml.place;
    if (code.startsWith("Z_")) throw new InputError(`${place}: the gzip data is cut short or damaged`, { cause });
    if (deadline.aborted) throw new DroverError(`${place}: no whole answer within ${formatDuration(timeoutMs)}`);
    if (isFile(source)) throw new InputError(`${place}: ${FILE_CAUSES[code] ?? messageOf(cause)}`, { cause });
    throw new DroverError(`${place}: ${code === "ECONNREFUSED" ? "nothing listens there" : messageOf(cause)}`);
  }
  if (isSilent && !isFile(source)) {
    throw new DroverError(`${source}: it hung up without a word; is this machine among its trusted_hosts?`);
  }
  xml.end();
  return document;
}
