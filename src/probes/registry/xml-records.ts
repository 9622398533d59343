// Reads the records of one GOCDB answer: the children of <results>. No entity of a DTD is ever expanded.

import { SaxesParser } from "saxes";
import { InputError, messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";

/** Names are in upper case. */
export interface XmlElement {
  readonly name: string;
  readonly attributes: ReadonlyMap<string, string>;
  readonly children: XmlElement[];
  readonly line: number;
  text: string;
}

const MAX_DEPTH = 16;
const MAX_RECORD_ELEMENTS = 20_000;

/** Hands over each record as it closes, so that only one is held at a time. */
export function readRecords(xml: string, source: string, take: (record: XmlElement) => void): void {
  // A blank line before the declaration is a fault in XML, and easily made when a file is pasted.
  const start = xml.search(/\S/);
  if (start < 0) throw new InputError(`${source}: it is empty`);
  if (xml[start] !== "<") throw new InputError(`${source}: this is not XML: "${oneLine(xml.slice(start, 200), 40)}"`);
  const linesSkipped = xml.slice(0, start).split("\n").length - 1;

  const parser = new SaxesParser();
  const open: XmlElement[] = [];
  let elements = 0;
  const addText = (text: string): void => {
    const element = open.at(-1);
    if (element && element.name !== "RESULTS") element.text += text;
  };
  parser.on("error", ({ message }) => {
    throw new Error(message.replace(/^\d+:\d+: |\.$/g, ""));
  });
  parser.on("doctype", (doctype) => {
    if (doctype.includes("<!ENTITY")) throw new Error("the DTD declares entities, which are never expanded");
  });
  parser.on("text", addText);
  parser.on("cdata", addText);
  parser.on("opentag", (tag) => {
    const name = tag.name.toUpperCase();
    if (open.length === 0 && name !== "RESULTS" && name !== "ERROR") {
      throw new Error(`expected GOCDB's <results>, not <${tag.name}>`);
    }
    if (open.length === MAX_DEPTH) throw new Error(`nested deeper than the limit of ${MAX_DEPTH}`);
    elements = open.length < 2 ? 1 : elements + 1;
    if (elements > MAX_RECORD_ELEMENTS) throw new Error(`a record has more than ${MAX_RECORD_ELEMENTS} elements`);
    const attributes = new Map(Object.entries(tag.attributes).map(([key, value]) => [key.toUpperCase(), value]));
    const element = { name, attributes, children: [], line: parser.line + linesSkipped, text: "" };
    if (open.length > 1) open.at(-1)?.children.push(element);
    open.push(element);
  });
  parser.on("closetag", () => {
    const element = open.pop();
    // GOCDB refuses a query with status 200 and this element.
    if (element?.name === "ERROR" && open.length < 2) throw new Error(`GOCDB answered: ${element.text.trim()}`);
    if (element && open.length === 1) take(element);
  });

  try {
    parser.write(xml.slice(start));
    if (open.length > 0) throw new Error(`the XML is cut short inside <${open.at(-1)?.name}>`);
    parser.close();
  } catch (cause) {
    const place = `${source}:${parser.line + linesSkipped}:${Math.max(parser.column, 1)}`;
    throw new InputError(`${place}: ${oneLine(messageOf(cause), 200)}`, { cause });
  }
}

export function childOf(element: XmlElement, name: string): XmlElement | undefined {
  return element.children.find((child) => child.name === name);
}

/** The text of a child, without the space around it. Empty if there is no such child. */
export function fieldOf(element: XmlElement, name: string): string {
  return childOf(element, name)?.text.trim() ?? "";
}
