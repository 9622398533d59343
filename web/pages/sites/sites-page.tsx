// This site and all that it reads: how fresh each is, what it has free, and its queues.

import type { VNode } from "preact";
import { plural } from "../../../src/base/text.ts";
import { formatDuration } from "../../../src/base/units.ts";
import type { SiteGlance } from "../../../src/contracts/site-model.ts";
import { LOGIN_NEEDED } from "../../../src/contracts/ssh-address.ts";
import { SearchField } from "../../components/fields.tsx";
import { Item, Listing, Meter, PageHead, Panel, Table } from "../../components/panel.tsx";
import { Badge } from "../../components/status.tsx";
import { Tabs } from "../../components/tabs.tsx";
import { Time } from "../../components/time.tsx";
import { useCell } from "../../data/cell.ts";
import { formatCount } from "../../data/format.ts";
import { matches } from "../../data/search.ts";
import { useCurrent } from "../../data/use-current.ts";
import { changeQuery, place } from "../../frame/location.ts";

const FRESHNESS = { fresh: "ok", stale: "warning", withdrawn: "critical", unread: "unknown" } as const;
const SOURCES = { self: "this site", head: "from its head", ldap: "from LDAP", ldif: "from a file", direct: "direct" };
const CONSEQUENCES = {
  fresh: "",
  stale: "These figures are out of date.",
  withdrawn: "Its figures are too old, and have been withdrawn.",
  unread: "It has not been read yet.",
};

export function SitesPage(): VNode {
  const { find = "" } = useCell(place).query;
  const { body, error } = useCurrent<SiteGlance[]>("/sites", []);
  const found = body?.filter(({ name, freshness, location, mpi }) =>
    matches(find, name, freshness, location.place, ...mpi),
  );
  const fresh = body?.filter(({ freshness }) => freshness === "fresh").length;
  const search = (
    <SearchField
      label="Search sites"
      hint="Search sites"
      value={find}
      onInput={(text) => changeQuery({ find: text })}
    />
  );
  return (
    <>
      <Tabs of="Sites" />
      <PageHead title="All sites" about={body && `${fresh} of ${plural(body.length, "site")} fresh`} />
      <Panel title="Sites" tools={search}>
        <Listing of={{ body: found, error }} empty="No site matches.">
          {(site) => <Site key={site.name} site={site} />}
        </Listing>
        {body?.length === 1 && (
          <p class="footnote">
            Other sites appear once they are named under <code>sites</code> in <code>drover.yaml</code>.
          </p>
        )}
      </Panel>
      <Queues sites={found ?? []} />
    </>
  );
}

function Site({ site }: { site: SiteGlance }): VNode {
  const { name, freshness, readAt, error, warnings, slots, freeSlots } = site;
  const trouble = [CONSEQUENCES[freshness], error].filter(Boolean).join(" ");
  const free = (
    <>
      {formatCount(freeSlots)} of {formatCount(slots)}
      <Meter percent={slots && (100 * (freeSlots ?? 0)) / slots} />
    </>
  );
  return (
    <li class={`site is-${FRESHNESS[freshness]}`}>
      <div>
        <b>{name}</b>{" "}
        {site.loginNeeded ? (
          <Badge status="warning" word={LOGIN_NEEDED} />
        ) : (
          <Badge status={FRESHNESS[freshness]} word={freshness} />
        )}
        <p class="muted">{[site.location.place, SOURCES[site.source]].filter(Boolean).join(" · ")}</p>
      </div>
      <dl class="figures">
        <Item term="Last read" value={readAt ? <Time time={readAt} age /> : "never"} />
        {slots !== null && <Item term="Free slots" value={free} />}
        {slots !== null && <Item term="Running jobs" value={formatCount(site.runningJobs)} />}
        {slots !== null && <Item term="Waiting jobs" value={formatCount(site.waitingJobs)} />}
        <Item term="MPI" value={site.mpi.join(", ")} />
      </dl>
      {trouble && <p class={freshness === "fresh" ? "notice is-warning" : "notice"}>{trouble}</p>}
      {warnings.length > 0 && (
        <details>
          <summary>{plural(warnings.length, "fault")} in what it publishes</summary>
          {warnings.map((warning) => (
            <p key={warning}>{warning}</p>
          ))}
        </details>
      )}
    </li>
  );
}

function Queues({ sites }: { sites: readonly SiteGlance[] }): VNode | null {
  const rows = sites.flatMap((site) => site.queues.map((queue) => ({ site, queue })));
  if (rows.length === 0) return null;
  return (
    <Panel title="Queues">
      <Table columns={["Site", "Queue", "Status", "Free slots", "Slots", "Running", "Waiting", "Time limit"]}>
        {rows.map(({ site, queue }) => (
          <tr key={`${site.name} ${queue.id}`}>
            <td>
              {site.name} {site.freshness === "stale" && <Badge status="warning" word="stale" />}
            </td>
            <td title={queue.id}>{queue.name}</td>
            <td class={queue.status.toLowerCase() === "production" ? undefined : "alarm"}>{queue.status}</td>
            <td>{formatCount(queue.freeSlots)}</td>
            <td>{formatCount(queue.slots)}</td>
            <td>{formatCount(queue.runningJobs)}</td>
            <td>{formatCount(queue.waitingJobs)}</td>
            <td>{queue.maxWallSeconds === null ? "none" : formatDuration(queue.maxWallSeconds * 1000)}</td>
          </tr>
        ))}
      </Table>
    </Panel>
  );
}
