// Bandwidth to an iperf3 server, as that server received it.

import * as z from "zod";
import { describeFailure, runCommand } from "../../base/command.ts";
import { type Endpoint, formatEndpoint } from "../../base/config-values.ts";
import { DroverError } from "../../base/errors.ts";
import type { NetworkSettings } from "../settings.ts";
import { BusyError, SetupError } from "./errors.ts";

const SLOW_START_SECONDS = 1;

const iperfReport = z.object({
  error: z.string().optional(),
  end: z.object({ sum_received: z.object({ bits_per_second: z.number() }).optional() }).optional(),
});

/** In bytes a second. */
export async function measureWithIperf3(
  server: Endpoint,
  { transfer_time, timeout }: Pick<NetworkSettings, "transfer_time" | "timeout">,
): Promise<number> {
  const seconds = Math.ceil(transfer_time / 1000);
  const argv = ["iperf3", "--json", "--client", server.host, "--port", server.port, "--connect-timeout", timeout];
  const span = ["--time", seconds, "--omit", SLOW_START_SECONDS];
  const timeoutMs = (seconds + SLOW_START_SECONDS) * 1000 + 3 * timeout;
  const result = await runCommand([...argv, ...span].map(String), { timeoutMs });
  if (result.kind === "not-started") throw new SetupError(result.cause);

  // It may exit with 0 after an error.
  const { error, end } = readReport(result.stdout);
  const rate = (end?.sum_received?.bits_per_second ?? 0) / 8;
  if (error === undefined && rate > 0) return rate;
  const cause = error ?? (end ? "no data arrived" : describeFailure("iperf3", result));
  const message = `iperf3 at ${formatEndpoint(server)}: ${cause}`;
  if (/server is busy/.test(cause)) throw new BusyError(message);
  throw /refused|authoriz/i.test(cause) ? new SetupError(message) : new DroverError(message);
}

function readReport(output: string): z.infer<typeof iperfReport> {
  try {
    return iperfReport.parse(JSON.parse(output));
  } catch {
    return {};
  }
}
