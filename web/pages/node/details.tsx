// The lists and tables of a node's page.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { NodeDetail } from "../../../src/contracts/api.ts";
import { CheckList } from "../../components/check-list.tsx";
import { EventList } from "../../components/event-list.tsx";
import { SearchField } from "../../components/fields.tsx";
import { Meter, Panel, Placeholder, Table } from "../../components/panel.tsx";
import { queryString } from "../../data/api.ts";
import { formatReading, instancesOf } from "../../data/format.ts";
import { matches } from "../../data/search.ts";
import { useEvents, useLatestEvents } from "../../data/use-events.ts";

interface Props {
  node: NodeDetail;
}

const LOGGED = 10;

export function Checks({ node }: Props): VNode {
  return <CheckList title="Checks" checks={node.checks} />;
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

/** Apart from the other events, which would soon push these out of sight. */
export function LogEvents({ node: { name } }: Props): VNode | null {
  const { events } = useLatestEvents(["log", "bmc"], LOGGED, name);
  if (!events?.length) return null;
  const link = (type: string): string => `#/events${queryString({ node: name, type })}`;
  const tools = (
    <>
      <a href={link("log")}>All from logs</a>
      <a href={link("bmc")}>All from the BMC</a>
    </>
  );
  return (
    <Panel title="Kernel log and BMC" tools={tools}>
      <EventList log={{ events }} hideNode />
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
  const found = names.filter((name) => matches(search, name));
  const field = (
    <SearchField label="Search readings" hint={`Search ${names.length} readings`} value={search} onInput={setSearch} />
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
