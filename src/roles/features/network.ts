// The network between this site and its peers.

import { networkRoutes, transferRoute } from "../../api/network-routes.ts";
import { HEAD } from "../../contracts/envelope.ts";
import { realInstruments } from "../../network/instruments.ts";
import { linkMigrations } from "../../network/link-history.ts";
import { NetworkMonitor } from "../../network/monitor.ts";
import { joinLinks } from "../../network/network-map.ts";
import { peersOf } from "../../network/peers.ts";
import { Reception } from "../../network/reception.ts";
import { type NetworkSettings, networkSchema } from "../../network/settings.ts";
import { TestSlot } from "../../network/test-slot.ts";
import type { HeadFeature } from "../head-feature.ts";

export const networkFeature: HeadFeature = {
  migrations: linkMigrations,
  async start(core) {
    const { home, clock, board, site } = core;
    const defaults = networkSchema().parse({});
    const settings = (): NetworkSettings => core.config().network ?? defaults;
    const slot = new TestSlot();
    const monitor = await NetworkMonitor.load({
      ...core,
      settings,
      slot,
      instruments: core.networkInstruments ?? realInstruments(home, settings, clock),
      standing: () => core.outside.of(HEAD),
      intervalMs: () => core.config().interval,
    });
    board.links = () => monitor.links();
    core.hostPlugins(({ sites = [] }) => monitor.sensorFor(peersOf(settings(), sites, site())));
    core.serve((api) => {
      networkRoutes(api, monitor, () => joinLinks({ name: site(), links: board.links() }, board.otherSites()));
      transferRoute(api, new Reception(slot, settings, clock));
    });
  },
};
