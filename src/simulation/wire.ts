// What lies between the head and all that it commands. A trial makes it slow, has it refuse, or kills the head on it.

import type { Cluster, Command } from "./cluster.ts";

export interface Wire {
  /** A question to the batch system or a BMC. */
  read<T>(answer: () => T): Promise<T>;
  send(command: Command, effect: () => void): Promise<void>;
}

export const SOUND_WIRE: Wire = { read: async (answer) => answer(), send: async (_command, effect) => effect() };

/** The cluster's listeners hear of each command that arrives. */
export function overheard(wire: Wire, cluster: Cluster): Wire {
  return {
    read: (answer) => wire.read(answer),
    send: (command, effect) =>
      wire.send(command, () => {
        cluster.tell({ kind: "command", command });
        effect();
      }),
  };
}
