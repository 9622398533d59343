// This site's groups of like nodes: all of them, or one with its hourly history.

import type { VNode } from "preact";
import type { SiteModel } from "../../../src/contracts/site-model.ts";
import { Fetching, Notice, PageHead, Placeholder } from "../../components/panel.tsx";
import { Tabs } from "../../components/tabs.tsx";
import { useCurrent } from "../../data/use-current.ts";
import type { Resource } from "../../data/use-resource.ts";
import { historyLink } from "../../frame/location.ts";
import { SubClusterHours } from "./subcluster-hours.tsx";
import { SubClusterPanel } from "./subcluster-panel.tsx";

export function SubClustersPage(): VNode {
  const model = useCurrent<SiteModel>("/info/site", []);
  return (
    <>
      <Tabs of="Sites" />
      <PageHead title="Sub-clusters" about="This site's nodes, by like hardware" />
      <Standing model={model} />
      {model.body?.subClusters.length === 0 && <Placeholder>No node has described itself yet.</Placeholder>}
      {model.body?.subClusters.map((subCluster) => (
        <SubClusterPanel key={subCluster.name} subCluster={subCluster} heading={subCluster.name}>
          <a href={`#/sites/subclusters/${encodeURIComponent(subCluster.name)}`}>Hourly history</a>
        </SubClusterPanel>
      ))}
    </>
  );
}

export function SubClusterPage({ name }: { name: string }): VNode {
  const model = useCurrent<SiteModel>("/info/site", []);
  const subCluster = model.body?.subClusters.find((candidate) => candidate.name === name);
  return (
    <>
      <Tabs of="Sites" />
      <PageHead title={name} about="Sub-cluster" />
      <Standing model={model} />
      {model.body && !subCluster && <Notice tone="warning">This site has no such sub-cluster now.</Notice>}
      {subCluster && (
        <SubClusterPanel subCluster={subCluster} heading="Now">
          {!subCluster.totalsOnly && <a href={historyLink({ group: name })}>Metrics of its nodes</a>}
        </SubClusterPanel>
      )}
      <SubClusterHours name={name} />
    </>
  );
}

function Standing({ model }: { model: Resource<SiteModel> }): VNode {
  return (
    <>
      <Fetching of={model} />
      {model.body?.stale && <Notice tone="warning">These figures are out of date: {model.body.stale}</Notice>}
    </>
  );
}
