// The lists and tables of a node's page.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { NodeDetail } from "../../../src/contracts/api.ts";
import { EventList } from "../../components/event-list.tsx";
import { Meter, Panel, Placeholder, Table } from "../../components/panel.tsx";
import { Badge } from "../../components/status.tsx";
import { Time } from "../../components/time.tsx";
import { queryString } from "../../data/api.ts";
import { formatReading, instancesOf, NO_VALUE } from "../../data/format.ts";
import { useSite } from "../../data/live.ts";
import { useEvents } from "../../data/use-events.ts";

interface Props {
  node: NodeDetail;
}

const WORST_FIRST = ["critical", "warning", "unknown", "ok"];

export function Checks({ node }: Props): VNode {
  const checks = node.checks.toSorted((a, b) => WORST_FIRST.indexOf(a.status) - WORST_FIRST.indexOf(b.status));
  const passing = checks.filter((check) => check.status === "ok").length;
  const tally = checks.length > 0 && <span class="muted">{`${passing} of ${checks.length} pass`}</span>;
  return (
    <Panel title="Checks" tools={tally}>
      {checks.length === 0 && <Placeholder>No check has reported yet.</Placeholder>}
      <ul class="rows checks">
        {checks.map(({ id, status, message, since }) => (
          <li key={id}>
            <Badge status={status} />
            <b>{id}</b>
            <p>{message}</p>
            <span class="muted">
              since <Time time={since} />
            </span>
          </li>
        ))}
      </ul>
    </Panel>
  );
}

export function FileSystems({ node: { readings } }: Props): VNode | null {
  const mounts = instancesOf("filesystem.size_bytes", Object.keys(readings));
  if (mounts.length === 0) return null;
  return (
    <Panel title="File systems">
      <Table columns={["Mount", "Used", "Free", "Size", "Inodes"]}>
        {mounts.map((mount) => {
          const value = (name: string): number | undefined => readings[`filesystem.${name}{${mount}}`];
          const text = (name: string): string => formatReading(name, value(name));
          return (
            <tr key={mount}>
              <td class="wraps">
                <code>{mount}</code> {value("read_only") === 1 && <span class="muted">read-only</span>}
              </td>
              <td>
                <span class="usage">
                  <Meter percent={value("used_percent")} /> {text("used_percent")}
                </span>
              </td>
              <td>{text("free_bytes")}</td>
              <td>{text("size_bytes")}</td>
              <td>{text("inodes_used_percent")}</td>
            </tr>
          );
        })}
      </Table>
    </Panel>
  );
}

export function Facts({ node }: Props): VNode | null {
  const isMount = (name: string): number => Number(name.startsWith("mounts."));
  const names = Object.keys(node.facts).sort((a, b) => isMount(a) - isMount(b) || a.localeCompare(b));
  if (names.length === 0) return null;
  return (
    <Panel title="Facts">
      <Table columns={["Name", "Value"]}>
        {names.map((name) => (
          <tr key={name}>
            <td class="wraps">
              <code>{name}</code>
            </td>
            <td class="wraps">{node.facts[name]}</td>
          </tr>
        ))}
      </Table>
    </Panel>
  );
}

export function Jobs({ node: { jobs, batchState } }: Props): VNode | null {
  if (useSite().status.batch.system === "local" || (batchState === null && !jobs?.length)) return null;
  return (
    <Panel title="Jobs">
      {jobs === null && <Placeholder>Unknown: the batch system's jobs cannot be read.</Placeholder>}
      {jobs?.length === 0 && <Placeholder>No job is running here.</Placeholder>}
      {jobs && jobs.length > 0 && (
        <Table columns={["Job", "Name", "User", "State", "Started"]}>
          {jobs.map((job) => (
            <tr key={job.id}>
              <td>{job.id}</td>
              <td class="wraps">{job.name}</td>
              <td>{job.user}</td>
              <td>{job.state}</td>
              <td>{job.startedAt ? <Time time={job.startedAt} age /> : NO_VALUE}</td>
            </tr>
          ))}
        </Table>
      )}
    </Panel>
  );
}

export function NodeEvents({ node: { name } }: Props): VNode {
  return (
    <Panel title="Events" tools={<a href={`#/events${queryString({ node: name })}`}>All its events</a>}>
      <EventList log={useEvents({ node: name }, 10)} hideNode />
    </Panel>
  );
}

export function Readings({ node: { readings } }: Props): VNode | null {
  const [search, setSearch] = useState("");
  const names = Object.keys(readings).sort();
  if (names.length === 0) return null;
  const found = names.filter((name) => name.toLowerCase().includes(search.trim().toLowerCase()));
  const field = (
    <input
      type="search"
      aria-label="Search readings"
      placeholder={`Search ${names.length} readings`}
      onInput={(event) => setSearch(event.currentTarget.value)}
    />
  );
  return (
    <Panel title="All readings" tools={field}>
      {found.length === 0 ? (
        <Placeholder>No reading matches.</Placeholder>
      ) : (
        <Table columns={["Series", "Value", "Exactly"]}>
          {found.map((name) => (
            <tr key={name}>
              <td class="wraps">
                <code>{name}</code>
              </td>
              <td>{formatReading(name, readings[name])}</td>
              <td class="muted">{readings[name]}</td>
            </tr>
          ))}
        </Table>
      )}
    </Panel>
  );
}
