// What the porter has at hand for any errand.

import type { PorterSettings } from "./protocol.ts";
import type { Scheduler } from "./scheduler.ts";
import type { Workdir } from "./workdir.ts";

export interface Post {
  readonly workdir: Workdir;
  readonly scheduler: Scheduler;
  readonly settings: PorterSettings;
}
