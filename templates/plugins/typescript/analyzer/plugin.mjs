// @ts-check
import { analyzer } from "drover-hpc/plugin";

const wasHigh = new Map();

analyzer({
  summary: "Tells once when a node's load rises above a limit.",
  consumes: ["metric.load"],
  produces: ["event.my-plugin"],
  parameters: { limit: { type: "number", default: 100 } },
  consume(plugin, { sender: node, payload }) {
    const load = payload.values?.one ?? 0;
    const high = load > plugin.config.limit;
    if (high && !wasHigh.get(node)) plugin.event("my-plugin", `the load is ${load.toFixed(1)}`, "warning", { node });
    wasHigh.set(node, high);
  },
});
