// GOCDB's XML, and a stand-in for its programmatic interface on loopback.

import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import { createServer as createTlsServer, type ServerOptions } from "node:https";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";

type Fields = Record<string, string | undefined>;

const PAGE_SIZE = 2;

function elements(fields: Fields): string {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return given.map(([name, value]) => `<${name}>${value}</${name}>`).join("");
}

/** On one line. */
export function serviceXml(site: string, host: string, fields: Fields = {}): string {
  const usual = { SERVICE_TYPE: "eu.egi.MPI", IN_PRODUCTION: "Y", NODE_MONITORED: "Y", SCOPES: "<SCOPE>EGI</SCOPE>" };
  return `<SERVICE_ENDPOINT>${elements({ HOSTNAME: host, SITENAME: site, ...usual, ...fields })}</SERVICE_ENDPOINT>`;
}

export function downtimeXml(id: number, host: string, [start, end]: readonly [number, number], fields: Fields = {}) {
  const { CLASSIFICATION = "SCHEDULED", ...rest } = fields;
  const times = { START_DATE: String(Math.floor(start / 1000)), END_DATE: String(Math.floor(end / 1000)) };
  const content = elements({ HOSTNAME: host, SERVICE_TYPE: "eu.egi.MPI", SEVERITY: "OUTAGE", ...times, ...rest });
  return `<DOWNTIME ID="${id}" CLASSIFICATION="${CLASSIFICATION}">${content}</DOWNTIME>`;
}

/** The first record is on line 3. */
export function resultsXml(...records: readonly string[]): string {
  return ['<?xml version="1.0" encoding="UTF-8"?>', "<results>", ...records, "</results>", ""].join("\n");
}

export function metaXml(count: number, nextLink: string | undefined): string {
  const next = nextLink === undefined ? "" : `<link rel="next" href="${nextLink.replaceAll("&", "&amp;")}"/>`;
  return `<meta>${next}<count>${count}</count><max_page_size>${PAGE_SIZE}</max_page_size></meta>`;
}

/** Two records a page. A test changes what it gives, or sets `answer` to give anything. */
export async function startGocdb(tls?: ServerOptions) {
  const gocdb = {
    url: "",
    services: [] as string[],
    downtimes: [] as string[],
    /** What the links to next pages start with. */
    linkOrigin: "",
    answer: undefined as RequestListener | undefined,
    queries: [] as Record<string, string>[],
  };
  const listener: RequestListener = (request, response) => {
    const url = new URL(request.url ?? "", gocdb.url);
    const query = Object.fromEntries(url.searchParams);
    gocdb.queries.push(query);
    if (gocdb.answer) return gocdb.answer(request, response);
    const cursor = Number(query.next_cursor);
    const page = (query.method === "get_downtime" ? gocdb.downtimes : gocdb.services).slice(cursor, cursor + PAGE_SIZE);
    url.searchParams.set("next_cursor", String(cursor + page.length));
    const next = page.length === 0 ? undefined : `${gocdb.linkOrigin}${url.pathname}${url.search}`;
    response.end(resultsXml(metaXml(page.length, next), ...page));
  };
  const server = tls ? createTlsServer(tls, listener) : createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  gocdb.url = `${tls ? "https" : "http"}://127.0.0.1:${(server.address() as AddressInfo).port}/gocdbpi/public/`;
  return gocdb;
}
