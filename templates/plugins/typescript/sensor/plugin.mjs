// @ts-check
import { readdirSync } from "node:fs";
import { sensor } from "drover-hpc/plugin";

sensor({
  summary: "Counts the files in a folder, and fails when there are too many.",
  produces: ["metric.my_plugin", "check.my-plugin"],
  parameters: { path: { type: "text", default: "/tmp" }, limit: { type: "integer", default: 100000 } },
  sample(plugin) {
    const count = readdirSync(plugin.config.path).length;
    plugin.metric("my_plugin", { count });
    plugin.check("my-plugin", count <= plugin.config.limit, `${count} files in ${plugin.config.path}`);
  },
});
