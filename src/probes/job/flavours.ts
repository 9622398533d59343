// Which flavours a probe's job tests. A site's queues and sub-clusters may differ in them, and one job runs on one.

import { MPI_FLAVOURS } from "../../contracts/job-spec.ts";
import { flavourNames, type JobProbeRequest, type Target } from "./request.ts";

export type FlavourChoice = Pick<Target, "flavours" | "areFlavoursKnown" | "tags" | "elsewhere">;

/** Each gives keys of the service's places. */
export interface Places {
  readonly count: number;
  publishing(tag: string): Promise<readonly string[]>;
  /** Those that could take the probe's job now, best first. */
  fitting(): Promise<readonly string[]>;
}

/** A flavour that is asked for and published nowhere is tested all the same. */
export async function chooseFlavours(request: JobProbeRequest, places: Places): Promise<FlavourChoice> {
  const asked = flavourNames(request.flavours ?? []);
  const wanted = asked.length > 0 ? asked : [...MPI_FLAVOURS];
  const homes = new Map<string, readonly string[]>();
  for (const flavour of wanted) homes.set(flavour, await places.publishing(flavour.toUpperCase()));
  const homesOf = (flavour: string): readonly string[] => homes.get(flavour) ?? [];

  const published = wanted.filter((flavour) => homesOf(flavour).length > 0);
  if (asked.length === 0 && published.length === 0) return { flavours: wanted, areFlavoursKnown: false };
  const flavours = asked.length > 0 ? asked : published;
  const partial = published.filter((flavour) => homesOf(flavour).length < places.count);
  if (partial.length === 0) return { flavours, areFlavoursKnown: true };

  const flavoursAt = (place: string): string[] => published.filter((flavour) => homesOf(flavour).includes(place));
  const fitting = (await places.fitting()).filter((place) => flavoursAt(place).length > 0);
  const choices = (fitting.length > 0 ? fitting : published.flatMap(homesOf)).map(flavoursAt);
  const there = choices.reduce((most, other) => (other.length > most.length ? other : most));
  const elsewhere = partial.filter((flavour) => !there.includes(flavour));
  return {
    flavours: flavours.filter((flavour) => !elsewhere.includes(flavour)),
    areFlavoursKnown: true,
    tags: partial.filter((flavour) => there.includes(flavour)).map((flavour) => flavour.toUpperCase()),
    elsewhere,
  };
}
