// The nodes of a collection or a DAG, each with what it inherits from the file around it.

import type { Node } from "../../classad/syntax.ts";
import { JOB_LIMITS } from "../../contracts/job-spec.ts";
import { Description, type Setting, type Settings, settingsOf } from "./description.ts";
import { rewrite } from "./rewrite.ts";
import { fail, type Place, quote } from "./source.ts";

export interface DescribedNode {
  readonly name: string;
  readonly place: Place;
  readonly job: Description;
  /** The outer attributes that it reads through `root.`, in lower case. */
  readonly borrowed: ReadonlySet<string>;
  /** Nodes whose outputs it lists among its inputs, with the index in their OutputSandbox; null for all of it. */
  readonly receives: readonly { readonly node: string; readonly output: number | null }[];
}

/** Reads the file that a node names. */
export type NodeFileReader = (path: string, place: Place) => Description;

const NOT_INHERITED =
  /^(type|nodes|dependencies|jobname|submitahead|max_(running_nodes|nodes_running)|defaultnode\w+)$/;
const NODE_ONLY = ["file", "description", "nodename", "node_type", "node_retry_count"];

/** Holding an attribute costs as much as this many characters. */
const SETTING_COST = 50;

export function readNodes(parent: Description, readFile: NodeFileReader): DescribedNode[] {
  const names = new Set<string>();
  const inherited = inheritance(parent);
  return entriesOf(parent).map(({ name: given, value, place }, index) => {
    if (index >= JOB_LIMITS.jobsASubmission) fail(place, `more than ${JOB_LIMITS.jobsASubmission} nodes`);
    const entry = recordAt(parent, place, value);
    const body = bodyOf(entry, readFile);
    const own = new Map([...renamed(entry, "node_retry_count", "RetryCount"), ...entry.settings, ...body.settings]);
    const name = given ?? entry.text("NodeName") ?? body.text("NodeName") ?? `Node_${index}`;
    if (names.has(name.toLowerCase())) fail(place, `there are two nodes named ${quote(name)}`);
    names.add(name.toLowerCase());
    const nested = own.get("nodes");
    if (nested) fail(nested, `the node ${quote(name)} has nodes of its own; a node is one job`);
    for (const key of NODE_ONLY) own.delete(key);
    const receives = takeReceived(own);
    const borrowed = new Set<string>();
    const settings = new Map([...inherited, ...withRootValues(own, parent, borrowed)]);
    parent.findings.spend(place, settings.size * SETTING_COST);
    return { name, place, job: body.with(settings), borrowed, receives };
  });
}

function entriesOf(parent: Description): { name: string | undefined; value: Node; place: Place }[] {
  const nodes = parent.get("Nodes") ?? fail(parent.at("Type"), "Nodes is missing");
  const { source, value } = nodes;
  if (value.kind !== "list" && value.kind !== "ad") {
    const expected = "expected a collection's jobs, as { [...], [...] } or [ a = [...]; b = [...] ]";
    fail(parent.at("Nodes"), `Nodes: ${expected}; for a number of hosts, write HostNumber`);
  }
  const entries =
    value.kind === "list"
      ? value.items.map((item) => ({ name: undefined, value: item, start: item.start }))
      : value.definitions.filter(({ name }) => name.toLowerCase() !== "dependencies");
  if (entries.length === 0) fail(parent.at("Nodes"), "Nodes is empty");
  return entries.map(({ name, value, start }) => ({ name, value, place: { source, offset: start } }));
}

function recordAt(parent: Description, place: Place, value: Node): Description {
  if (value.kind !== "ad") fail(place, 'expected a node in brackets, such as [ File = "a.jdl" ]');
  return new Description(place, settingsOf(place.source, value.definitions, parent.findings), "glite", parent.findings);
}

function bodyOf(entry: Description, readFile: NodeFileReader): Description {
  const path = entry.text("File");
  const description = entry.get("Description");
  if (path !== undefined && description) fail(description, "a node has File or Description, not both");
  if (path !== undefined) return readFile(path, entry.at("File"));
  return description ? recordAt(entry, description, description.value) : entry;
}

function inheritance(parent: Description): Settings {
  return new Map([
    ...[...parent.settings].filter(([key]) => !NOT_INHERITED.test(key)),
    ...renamed(parent, "DefaultNodeRetryCount", "RetryCount"),
    ...renamed(parent, "DefaultNodeShallowRetryCount", "ShallowRetryCount"),
  ]);
}

function renamed(holder: Description, from: string, name: string): [string, Setting][] {
  const setting = holder.get(from);
  return setting ? [[name.toLowerCase(), { ...setting, name }]] : [];
}

/** The parts of `root.a.b`, without the first. */
function pathFromRoot(node: Node): string[] | undefined {
  if (node.kind === "attribute") return node.name.toLowerCase() === "root" ? [] : undefined;
  return node.kind === "select" ? pathFromRoot(node.base)?.concat(node.name) : undefined;
}

/** Takes `root.nodes.a.description.OutputSandbox[0]` out of the inputs: it is no file of the user's. */
function takeReceived(own: Map<string, Setting>): DescribedNode["receives"] {
  const inputs = own.get("inputsandbox");
  if (!inputs) return [];
  const receives: DescribedNode["receives"][number][] = [];
  const value = rewrite(inputs.value, (node) => {
    const indexed = node.kind === "subscript" ? node : undefined;
    const [first, name, ...rest] = pathFromRoot(indexed?.base ?? node) ?? [];
    if (first?.toLowerCase() !== "nodes" || !name || rest.at(-1)?.toLowerCase() !== "outputsandbox") return undefined;
    const index = indexed?.index.kind === "literal" ? indexed.index.value : undefined;
    if (indexed && typeof index !== "number") fail(inputs, "InputSandbox: expected a number in [ ]");
    receives.push({ node: name, output: typeof index === "number" ? index : null });
    return { kind: "list", items: [], start: node.start, end: node.end };
  });
  own.set("inputsandbox", { ...inputs, value });
  return receives;
}

/** A node's job stands alone once submitted, so `root.X` is replaced by what it refers to. */
function withRootValues(own: Settings, parent: Description, borrowed: Set<string>): [string, Setting][] {
  return Array.from(own, ([key, setting]) => {
    parent.findings.spend(setting, setting.value.end - setting.value.start);
    const value = rewrite(setting.value, (node) => {
      const [name, deeper] = pathFromRoot(node) ?? [];
      if (name === undefined || deeper !== undefined) return undefined;
      const place = { source: setting.source, offset: node.start };
      const inner = parent.get(name)?.value ?? fail(place, `root.${name}: the outermost description has no ${name}`);
      borrowed.add(name.toLowerCase());
      parent.findings.spend(place, inner.end - inner.start);
      return { kind: "parentheses", inner, start: node.start, end: node.end };
    });
    return [key, { ...setting, value }];
  });
}
