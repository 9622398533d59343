// What Drover is doing across the site. The frame fetches it once for the banners and for every page.

import { createContext } from "preact";
import { useContext, useMemo } from "preact/hooks";
import type { IncidentRecord } from "../../src/contracts/incidents.ts";
import type { PowerStatus } from "../../src/contracts/power.ts";
import type { RepairStatus } from "../../src/contracts/repair.ts";
import { useCurrent } from "./use-current.ts";
import type { Resource } from "./use-resource.ts";

interface SiteWork {
  readonly repairs: Resource<RepairStatus>;
  readonly power: Resource<PowerStatus>;
  readonly openIncidents: Resource<IncidentRecord[]>;
}

export const SiteWorkContext = createContext<SiteWork>({ repairs: {}, power: {}, openIncidents: {} });

export function useFetchedSiteWork(): SiteWork {
  const repairs = useCurrent<RepairStatus>("/repairs", ["repair", "operator", "head"]);
  const power = useCurrent<PowerStatus>("/power", ["power", "heat", "maintenance", "operator"]);
  const openIncidents = useCurrent<IncidentRecord[]>("/incidents?state=open&limit=1000", ["incident"]);
  return useMemo(() => ({ repairs, power, openIncidents }), [repairs, power, openIncidents]);
}

export function useSiteWork(): SiteWork {
  return useContext(SiteWorkContext);
}
