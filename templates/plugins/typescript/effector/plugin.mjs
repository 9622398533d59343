// @ts-check
import { unlinkSync } from "node:fs";
import { effector } from "drover-hpc/plugin";

effector({
  summary: "Removes a lock file that a service has left behind.",
  parameters: { path: { type: "text", help: "The lock file" } },
  perform(plugin, request) {
    unlinkSync(plugin.config.path);
    return `removed ${plugin.config.path} for the check ${request.check}`;
  },
});
