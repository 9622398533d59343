// `drover inventory read`, which is also the child that agents start.

import { readInventory } from "../sensors/node/inventory/read.ts";
import { type JsonOption, report, table } from "./output.ts";

export async function readHere(flags: JsonOption & { package?: string[]; mpi?: string[] }): Promise<void> {
  const { reading, hung } = await readInventory("/", { packages: flags.package ?? [], mpi: flags.mpi ?? [] });
  const unread = Object.entries(reading.unread).map(([key, cause]) => [key, `(not read: ${cause})`]);
  report(flags, reading, () => table([...Object.entries(reading.values), ...unread]));
  // Even `process.exit` would wait for the thread that hangs.
  if (hung) process.stdout.write("", () => process.kill(process.pid, "SIGKILL"));
}
