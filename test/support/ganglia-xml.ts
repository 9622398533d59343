// Documents in the form that gmond and gmetad write.

export const REPORTED = 1_700_000_000;

const DTD = `<!DOCTYPE GANGLIA_XML [
   <!ELEMENT GANGLIA_XML (GRID|CLUSTER|HOST)*>
      <!ATTLIST GANGLIA_XML VERSION CDATA #REQUIRED>
]>`;

type Attributes = Record<string, string | number>;

export function element(name: string, attributes: Attributes, ...children: string[]): string {
  const written = Object.entries(attributes).map(([key, value]) => ` ${key}="${value}"`);
  return `<${name}${written.join("")}>\n${children.join("")}</${name}>\n`;
}

export function metric(NAME: string, VAL: string | number, more: Attributes = {}): string {
  const TYPE = typeof VAL === "string" ? "string" : "float";
  return element("METRIC", { NAME, VAL, TYPE, TN: 0, TMAX: 60, DMAX: 0, SLOPE: "both", ...more });
}

export function host(NAME: string, more: Attributes, ...metrics: string[]): string {
  return element("HOST", { NAME, IP: `ip-of-${NAME}`, REPORTED, TN: 0, TMAX: 20, DMAX: 0, ...more }, ...metrics);
}

export function cluster(NAME: string, ...parts: string[]): string {
  return element("CLUSTER", { NAME, LOCALTIME: REPORTED }, ...parts);
}

export function gangliaXml(...parts: string[]): string {
  const declaration = '<?xml version="1.0" encoding="ISO-8859-1" standalone="yes"?>';
  return `${declaration}\n${DTD}\n${element("GANGLIA_XML", { VERSION: "3.7.2", SOURCE: "gmond" }, ...parts)}`;
}
