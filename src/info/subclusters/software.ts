// The MPI flavours that a job finds on every node of a sub-cluster, and its run-time environment.

import type { MpiInstallation } from "../../contracts/observed.ts";
import type { SubCluster } from "../../contracts/site-model.ts";
import type { HostSettings } from "../settings.ts";

/** `found` has a list for each node that says what it has. */
export function softwareOf(
  found: readonly (readonly MpiInstallation[])[],
  settings: HostSettings,
): Pick<SubCluster, "mpi" | "tags"> {
  const mpi = settings.mpi?.map(parseInstallation) ?? onAll(found);
  const flavourTags = mpi.flatMap(({ flavour, version }) => (version ? [flavour, `${flavour}-${version}`] : flavour));
  const tags = ["MPI-START", ...flavourTags, ...(settings.tags ?? [])];
  const isFirst = (tag: string, index: number): boolean =>
    tags.findIndex((other) => other.toLowerCase() === tag.toLowerCase()) === index;
  return { mpi, tags: tags.filter(isFirst) };
}

function parseInstallation(tag: string): SubCluster["mpi"][number] {
  const [flavour = "", ...version] = tag.split("-");
  return { flavour: flavour.toUpperCase(), version: version.join("-") || null };
}

/** A flavour of which they have no version in common is given without one. */
function onAll(found: readonly (readonly MpiInstallation[])[]): SubCluster["mpi"] {
  const [first = []] = found;
  const everywhere = (test: (installation: MpiInstallation) => boolean): boolean =>
    found.every((installations) => installations.some(test));
  const flavours = [...new Set(first.map(({ flavour }) => flavour))].sort();
  return flavours
    .filter((flavour) => everywhere((other) => other.flavour === flavour))
    .flatMap((flavour) => {
      const versions = [...new Set(first.map(({ version }) => version))].filter(
        (version) => version && everywhere((other) => other.flavour === flavour && other.version === version),
      );
      return (versions.length > 0 ? versions.sort() : [null]).map((version) => ({ flavour, version: version ?? null }));
    });
}
