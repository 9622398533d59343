// The network between sites, as a matrix and as a map. The link that is chosen is shown in full.

import type { VNode } from "preact";
import type { Link, NetworkMap } from "../../../src/contracts/links.ts";
import { Fetching, PageHead, Panel, Placeholder, Table } from "../../components/panel.tsx";
import { Badge } from "../../components/status.tsx";
import { Tabs } from "../../components/tabs.tsx";
import { useCell } from "../../data/cell.ts";
import { NO_VALUE } from "../../data/format.ts";
import { describeLink, figuresOf, LINK_STATUS } from "../../data/links.ts";
import { useCurrent } from "../../data/use-current.ts";
import { linkWith, place } from "../../frame/location.ts";
import { LinkDetails } from "./link-details.tsx";
import { NetworkDrawing } from "./network-map.tsx";

export function NetworkPage(): VNode {
  const { query } = useCell(place);
  const fetched = useCurrent<NetworkMap>("/network", []);
  const network = fetched.body;
  const chosen = network?.links.find(({ from, to }) => from === query.from && to === query.to);
  return (
    <>
      <Tabs of="Sites" />
      <PageHead title="Network" about="Round-trip time and bandwidth between sites" />
      <Fetching of={fetched} />
      {network?.links.length === 0 && (
        <Placeholder>
          No link is measured. Name another head under <code>sites</code>, or an iperf3 server under{" "}
          <code>network.peers</code>, in <code>drover.yaml</code>.
        </Placeholder>
      )}
      {network && network.links.length > 0 && (
        <div class="sections">
          <div class="half">
            <Matrix network={network} chosen={chosen} />
          </div>
          <div class="half">
            <NetworkDrawing network={network} chosen={chosen} />
          </div>
        </div>
      )}
      {chosen && (
        <LinkDetails key={`${chosen.from} ${chosen.to}`} link={chosen} isOwn={chosen.from === network?.sites[0]} />
      )}
    </>
  );
}

/** A row for each site that measures, and a column for each that is measured. */
function Matrix({ network: { sites, links }, chosen }: { network: NetworkMap; chosen: Link | undefined }): VNode {
  const byEnds = new Map(links.map((link) => [`${link.from} ${link.to}`, link]));
  const rows = sites.filter((site) => links.some(({ from }) => from === site));
  const columns = sites.filter((site) => links.some(({ to }) => to === site));
  const troubled = links.filter(({ state }) => state !== "ok");
  return (
    <Panel title="Matrix" tools={<span class="muted">Choose a link for its forecast and route</span>}>
      <Table columns={["From \\ to", ...columns]}>
        {rows.map((from) => (
          <tr key={from}>
            <td>
              <b>{from}</b>
            </td>
            {columns.map((to) => {
              const link = byEnds.get(`${from} ${to}`);
              return <td key={to}>{link ? <Cell link={link} isChosen={link === chosen} /> : NO_VALUE}</td>;
            })}
          </tr>
        ))}
      </Table>
      <ul class="rows lines">
        {troubled.map(({ from, to, state, message }) => (
          <li key={`${from} ${to}`}>
            <Badge status={LINK_STATUS[state]} word={state} />
            <p>
              <a href={linkWith({ from, to })}>
                {from} to {to}
              </a>{" "}
              {message}
            </p>
          </li>
        ))}
      </ul>
    </Panel>
  );
}

function Cell({ link, isChosen }: { link: Link; isChosen: boolean }): VNode {
  const figures = figuresOf(link);
  return (
    <a
      class={`link-cell is-${LINK_STATUS[link.state]}`}
      href={linkWith({ from: link.from, to: link.to })}
      aria-label={describeLink(link)}
      aria-current={isChosen || undefined}
    >
      {(link.state !== "ok" || figures.length === 0) && <b>{link.state}</b>}
      {figures.map((figure) => (
        <span key={figure}>{figure}</span>
      ))}
    </a>
  );
}
