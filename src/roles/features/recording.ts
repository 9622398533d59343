// Lets `drover plugin record` listen to the head's messages.

import { messageRoute } from "../../api/message-route.ts";
import type { HeadFeature } from "../head-feature.ts";

export const recordingFeature: HeadFeature = {
  start(core) {
    core.serve((api) => messageRoute(api, core.coordinator, core.clock));
  },
};
