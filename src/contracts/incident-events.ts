// How an incident's own events name it. Apart from the schemas, so that the dashboard can load it.

/** Stands in the `check` of an incident's own events. */
export function incidentCheck(id: number): string {
  return `incident:${id}`;
}

export function incidentOfCheck(check: string): number | undefined {
  const id = /^incident:(\d+)$/.exec(check)?.[1];
  return id === undefined ? undefined : Number(id);
}

/** The message of each such event begins with the incident's number and title. */
export function withoutIncidentName(message: string): string {
  return message.replace(/^incident \d+, .*?: /, "");
}
