// The sites and their links, drawn. Each direction is an arc of its own.

import type { VNode } from "preact";
import { oneLine } from "../../../src/base/text.ts";
import type { Link, NetworkMap } from "../../../src/contracts/links.ts";
import type { SiteGlance } from "../../../src/contracts/site-model.ts";
import { Panel } from "../../components/panel.tsx";
import { describeLink, LINK_STATUS } from "../../data/links.ts";
import { layOut, MAP, type Position, type Spot } from "../../data/site-layout.ts";
import { useCurrent } from "../../data/use-current.ts";
import { linkWith } from "../../frame/location.ts";

const POSITIONS_EVERY_MS = 30_000;
const BEND = 0.12;

export function NetworkDrawing({ network, chosen }: { network: NetworkMap; chosen: Link | undefined }): VNode {
  const glances = useCurrent<SiteGlance[]>("/sites", [], POSITIONS_EVERY_MS).body ?? [];
  const spots = layOut(network.sites, positionsOf(network.sites, glances));
  const located = [...spots.values()].filter((spot) => spot.located).length;
  return (
    <Panel title="Map">
      <svg class="map" viewBox={`0 0 ${MAP.width} ${MAP.height}`} aria-label="Sites and their links">
        {network.links.map((link) => {
          const [from, to] = [spots.get(link.from), spots.get(link.to)];
          return (
            from && to && <Arc key={`${link.from} ${link.to}`} {...{ link, from, to }} isChosen={link === chosen} />
          );
        })}
        {[...spots].map(([name, { x, y, located: isLocated }]) => (
          <g key={name} class={isLocated ? "spot located" : "spot"} transform={`translate(${x} ${y})`}>
            <title>{name}</title>
            <circle r={name === network.sites[0] ? 8 : 6} />
            <text y={y < MAP.height / 2 ? -14 : 24}>{oneLine(name, 18)}</text>
          </g>
        ))}
      </svg>
      <p class="footnote">
        {located === 0
          ? "On a circle, since fewer than two sites give a location."
          : "By latitude and longitude; north is up."}
        {located > 0 && located < spots.size && " A hollow site gives no location."} A broken line is a link that is not
        ok.
      </p>
    </Panel>
  );
}

function positionsOf(sites: readonly string[], glances: readonly SiteGlance[]): Map<string, Position> {
  const locations = new Map(glances.map(({ name, location }) => [name.toLowerCase(), location]));
  const positions = new Map<string, Position>();
  for (const site of sites) {
    const { latitude = null, longitude = null } = locations.get(site.toLowerCase()) ?? {};
    if (latitude !== null && longitude !== null) positions.set(site, { latitude, longitude });
  }
  return positions;
}

function Arc({ link, from, to, isChosen }: { link: Link; from: Spot; to: Spot; isChosen: boolean }): VNode {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const bent = (share: number): string => `${from.x + dx / 2 - dy * share} ${from.y + dy / 2 + dx * share}`;
  const arc = `M${from.x} ${from.y} Q${bent(BEND)} ${to.x} ${to.y}`;
  const degrees = (Math.atan2(dy, dx) * 180) / Math.PI;
  return (
    <a
      class={`arc is-${LINK_STATUS[link.state]}`}
      href={linkWith({ from: link.from, to: link.to })}
      aria-current={isChosen || undefined}
    >
      <title>{describeLink(link)}</title>
      <path class="reach" d={arc} />
      <path class="line" d={arc} />
      <path class="arrow" d="M-5 -5L6 0L-5 5z" transform={`translate(${bent(BEND / 2)}) rotate(${degrees})`} />
    </a>
  );
}
