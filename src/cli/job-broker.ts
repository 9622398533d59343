// The broker that a `drover job` command talks to.

import { droverHome } from "../base/home.ts";
import { BrokerSession } from "../client/broker-session.ts";
import { findBroker } from "../roles/broker-finder.ts";
import { note } from "./output.ts";

/** `placesJobs` is for the commands whose own configuration decides the sites. */
export function brokerFor(configFile: string | undefined, { placesJobs = false } = {}): BrokerSession {
  const home = droverHome();
  return new BrokerSession(
    (isFirst) => findBroker({ home, configFile, placesJobs: placesJobs && isFirst }),
    (cause) => note(`drover: waiting for the broker: ${cause}`),
  );
}
