// Bounds what another site's data becomes. Its ads are queues times sub-clusters, so a small answer could fill a head.

import { DroverError } from "../../base/errors.ts";
import type { QueueAd } from "./queue-ad.ts";

const MAX_ADS = 10_000;
const MAX_VALUES = 2_000_000;

/** Gives back each ad of one site as it is made, and throws at the first that is too many. */
export function adLimit(): (ad: QueueAd) => QueueAd {
  let ads = 0;
  let values = 0;
  return (ad) => {
    for (const value of Object.values(ad.attributes)) values += Array.isArray(value) ? value.length : 1;
    if (++ads > MAX_ADS) throw new DroverError(`it has more than ${MAX_ADS} pairs of queue and sub-cluster`);
    if (values > MAX_VALUES) throw new DroverError(`its ads have more than ${MAX_VALUES} values`);
    return ad;
  };
}
