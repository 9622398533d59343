// The work of `drover network`.

import { DroverError, InputError } from "../base/errors.ts";
import { nearest, oneLine } from "../base/text.ts";
import * as api from "../client/network.ts";
import { rankSources } from "../contracts/best-source.ts";
import type { Measurement } from "../contracts/links.ts";
import { faultLines, forecastTable, matrix, measurementTable, routeTable, sourceTable } from "./network-text.ts";
import { connectToHead } from "./options.ts";
import { type JsonOption, report } from "./output.ts";

const NO_PEERS = "no link is measured; give `sites` an entry with a url, or see `network.peers`";

export async function show(flags: JsonOption & { forecasts?: boolean; routes?: boolean }): Promise<void> {
  const map = await api.networkMap((await connectToHead()).connection);
  report(flags, map, () => {
    if (map.links.length === 0) return [NO_PEERS];
    const parts = [matrix(map), faultLines(map.links)];
    if (flags.forecasts) parts.push(forecastTable(map.links));
    if (flags.routes) parts.push(routeTable(map.links));
    return parts.filter((lines) => lines.length > 0).flatMap((lines, index) => (index === 0 ? lines : ["", ...lines]));
  });
}

export async function best(flags: JsonOption & { size: number; to?: string; from?: string }): Promise<void> {
  const { sites, links } = await api.networkMap((await connectToHead()).connection);
  const to = siteCalled(flags.to ?? sites[0] ?? "", sites);
  const from = flags.from?.match(/[^\s,]+/g)?.map((name) => siteCalled(name, sites));
  if (flags.from !== undefined && !from) throw new InputError("--from names no site");
  const sources = rankSources(links, { bytes: flags.size, to, from });
  report(flags, { to, bytes: flags.size, sources }, () => sourceTable(sources));
  if (sources.some(({ seconds }) => seconds !== null)) return;
  throw new DroverError(links.length === 0 ? NO_PEERS : `no transfer to ${oneLine(to)} can be forecast`);
}

export async function measure(named: readonly string[], flags: JsonOption): Promise<void> {
  const head = (await connectToHead()).connection;
  const { sites, links } = await api.networkMap(head);
  const peers = named.length > 0 ? named : links.filter(({ from }) => from === sites[0]).map(({ to }) => to);
  if (peers.length === 0) throw new DroverError(NO_PEERS);
  const measurements: Measurement[] = [];
  for (const peer of peers) measurements.push(await api.measureLink(head, peer));
  report(flags, measurements, () => measurementTable(measurements));
  if (measurements.some(({ problems }) => problems.length > 0)) process.exitCode = 1;
}

export async function relearn(peer: string, flags: JsonOption): Promise<void> {
  const link = await api.relearnLink((await connectToHead()).connection, peer);
  report(flags, link, () => [`What is usual for the link to ${link.to} is learned anew, from its next tests.`]);
}

function siteCalled(typed: string, sites: readonly string[]): string {
  const site = sites.find((name) => name.toLowerCase() === typed.toLowerCase());
  if (site !== undefined) return site;
  const likely = nearest(typed, sites);
  const hint = likely === undefined ? `there are ${sites.join(", ")}` : `did you mean ${likely}?`;
  throw new InputError(oneLine(`there is no site called ${typed}; ${hint}`));
}
