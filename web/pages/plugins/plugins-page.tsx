// The site's own plugins, what all plugins cost, and the types of their messages.

import type { VNode } from "preact";
import type { MessageTypeRecord, PluginSummary } from "../../../src/contracts/plugin-api.ts";
import { RecentEvents } from "../../components/event-list.tsx";
import { Listing, PageHead, Panel } from "../../components/panel.tsx";
import { useSite } from "../../data/live.ts";
import { isUnderWay, PLUGIN_EVENTS } from "../../data/plugins.ts";
import { useCurrent } from "../../data/use-current.ts";
import { pluginLink } from "../../frame/location.ts";
import { MessageTypes } from "./message-types.tsx";
import { Rollout } from "./rollout.tsx";
import { Standings } from "./standings.tsx";
import { Usage } from "./usage.tsx";

const STANDINGS_SHOWN = 6;

export function PluginsPage(): VNode {
  const plugins = useCurrent<PluginSummary[]>("/plugins", PLUGIN_EVENTS);
  const types = useCurrent<MessageTypeRecord[]>("/message-types", PLUGIN_EVENTS);
  const released = plugins.body ?? [];
  return (
    <>
      <PageHead title="Plugins" about="The site's own sensors, analyzers and effectors" />
      <Panel title="Released">
        {plugins.body?.length === 0 ? <FirstSteps /> : <Listing of={plugins}>{row}</Listing>}
      </Panel>
      <div class="sections">
        <div class="half">
          <Usage released={released} types={types.body ?? []} />
        </div>
        <div class="half">
          <MessageTypes types={types} released={released} />
        </div>
      </div>
      <RecentEvents title="What happened" types={PLUGIN_EVENTS} />
    </>
  );
}

function row({ name, kind, summary, latest, running, rollout }: PluginSummary): VNode {
  const notable = isUnderWay(rollout) || rollout?.phase === "stopped";
  return (
    <li key={name} class="item plugin">
      <div class="item-head">
        <a href={pluginLink(name)}>{name}</a>
        <span class="muted">
          {kind} · newest version {latest}
        </span>
      </div>
      {summary && <p class="muted">{summary}</p>}
      <Standings standings={running} limit={STANDINGS_SHOWN} />
      {rollout && notable && <Rollout rollout={rollout} standings={running} />}
    </li>
  );
}

function FirstSteps(): VNode {
  const { simulated } = useSite().status;
  return (
    <div class="panel-text first-steps">
      <p>No plugin has been released yet. A plugin is a folder with about ten lines of Python, or a Nagios plugin.</p>
      <dl>
        <dt>
          <code>drover plugin new sensor my-check</code>
        </dt>
        <dd>makes one that works, with its test</dd>
        <dt>
          <code>drover plugin test my-check</code>
        </dt>
        <dd>runs the test, without a cluster</dd>
        <dt>
          <code>drover plugin add my-check</code>
        </dt>
        <dd>starts it on canaries, then on every node</dd>
      </dl>
      {simulated && (
        <p>
          Simulated nodes run no plugins. Try these with <code>drover up</code>.
        </p>
      )}
    </div>
  );
}
