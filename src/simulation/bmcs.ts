// The simulated machines' BMCs. They have a network of their own, so they answer when a switch has failed.

import type { PowerControl } from "../contracts/power-control.ts";
import type { Cluster } from "./cluster.ts";
import type { Wire } from "./wire.ts";

export function simulatedBmcs(cluster: Cluster, wire: Wire): PowerControl {
  const names = new Set(cluster.machines.map(({ name }) => name));
  return {
    covers: (node) => names.has(node),
    isOn: (node) => wire.read(() => cluster.machine(node).power !== "off"),
    async send(node, command) {
      const machine = cluster.machine(node);
      await wire.send({ kind: "power", nodes: [node], command }, () => {
        if (command === "shut-down" && !cluster.runs(machine)) return;
        if (command !== "on") cluster.switchOff(machine, true);
        if (command === "on" || command === "cycle") cluster.switchOn(machine);
      });
    },
  };
}
