// The network between this site and its peers.

import { networkRoutes } from "../../api/network-routes.ts";
import { joinLinks } from "../../network/network-map.ts";
import type { HeadFeature } from "../head-feature.ts";

export const networkFeature: HeadFeature = {
  start({ board, site, serve }) {
    serve((api) => networkRoutes(api, () => joinLinks({ name: site(), links: board.links() }, board.otherSites())));
  },
};
