// Takes the report of `nvidia-smi -q`, as XML or as text, apart into the fields of each GPU. Throws for anything else.

import { messageOf } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";

export type Fields = Map<string, string>;

export interface GpuSection {
  readonly address: string;
  /** By path: `temperature/gpu_temp` from XML, `Temperature/GPU Current Temp` from text. */
  readonly fields: Fields;
  readonly processes: Fields[];
}

export interface Report {
  readonly driver: string | undefined;
  readonly sections: readonly GpuSection[];
}

const MAX_DEPTH = 16;

export async function parseReport(output: string): Promise<Report> {
  const xmlStart = output.search(/^\s*<(\?xml|nvidia_smi_log)/m);
  const textStart = output.search(/^=+NVSMI LOG=+/m);
  if (textStart >= 0 && (xmlStart < 0 || textStart < xmlStart)) return parseText(output);
  if (xmlStart >= 0) return parseXml(output.slice(xmlStart).trimStart());
  throw new Error(`nvidia-smi printed ${output.trim() === "" ? "nothing" : `"${oneLine(output, 100)}"`}`);
}

async function parseXml(xml: string): Promise<Report> {
  // It is CommonJS, so in a bundle its exports are under `default` alone.
  const { SaxesParser } = (await import("saxes")).default;
  const parser = new SaxesParser();
  const header: Fields = new Map();
  const sections: GpuSection[] = [];
  const path: string[] = [];
  let text = "";
  parser.on("opentag", ({ name, attributes }) => {
    path.push(name);
    text = "";
    if (path.length > MAX_DEPTH) throw new Error(`elements are nested more than ${MAX_DEPTH} deep`);
    if (path.length === 2 && name === "gpu") sections.push(newSection(String(attributes.id)));
    if (path[2] === "processes" && name === "process_info") sections.at(-1)?.processes.push(new Map());
  });
  parser.on("text", (piece) => {
    text += piece;
  });
  parser.on("closetag", ({ name }) => {
    const section = path[1] === "gpu" ? sections.at(-1) : undefined;
    if (section === undefined) keep(header, name, text);
    else if (path[2] === "processes") keep(section.processes.at(-1), name, text);
    else keep(section.fields, path.slice(2).join("/"), text);
    path.pop();
    text = "";
  });
  // The clocks are most of the report. Users choose their processes' names, which must not spoil it.
  const wanted = xml
    .replace(/<supported_clocks>[\s\S]*?<\/supported_clocks>/g, "")
    .replace(/<process_name>[\s\S]*?<\/process_name>(?=\s*<used_memory>)/g, "");
  try {
    parser.write(wanted).close();
  } catch (error) {
    throw new Error(`the XML from nvidia-smi is broken: ${messageOf(error).replace(/^\d+:\d+: /, "")}`);
  }
  const attached = Number(header.get("attached_gpus"));
  if (!(sections.length <= attached)) throw miscount(attached, sections);
  return { driver: header.get("driver_version"), sections };
}

function parseText(output: string): Report {
  const header: Fields = new Map();
  const sections: GpuSection[] = [];
  const above: { indent: number; label: string }[] = [];
  for (const line of output.split(/\r?\n/)) {
    const address = /^GPU ([\dA-Fa-f]+:[\dA-Fa-f:.]+)\s*$/.exec(line)?.[1];
    const indent = line.search(/\S/);
    const colon = line.indexOf(" : ");
    const label = (colon < 0 ? line : line.slice(0, colon)).trim();
    const value = colon < 0 ? "" : line.slice(colon + 3);
    const section = sections.at(-1);
    if (address !== undefined) sections.push(newSection(address));
    if (indent === 0) keep(header, label, value);
    if (indent <= 0 || section === undefined) continue;
    while ((above.at(-1)?.indent ?? 0) >= indent) above.pop();
    if (above.length < MAX_DEPTH) above.push({ indent, label });
    if (label === "Process ID") section.processes.push(new Map());
    if (above[0]?.label === "Processes") keep(section.processes.at(-1), label, value);
    else keep(section.fields, above.map((level) => level.label).join("/"), value);
  }
  // Text has no closing tag to show that it is whole.
  const attached = Number(header.get("Attached GPUs"));
  if (sections.length !== attached) throw miscount(attached, sections);
  return { driver: header.get("Driver Version"), sections };
}

function newSection(address: string): GpuSection {
  return { address, fields: new Map(), processes: [] };
}

function keep(fields: Fields | undefined, name: string, text: string): void {
  const value = text.trim();
  if (value !== "" && fields?.has(name) === false) fields.set(name, value);
}

function miscount(attached: number, sections: readonly GpuSection[]): Error {
  if (Number.isNaN(attached)) return new Error("nvidia-smi does not say how many GPUs are attached");
  return new Error(`nvidia-smi counts ${attached} GPUs but describes ${sections.length}`);
}
