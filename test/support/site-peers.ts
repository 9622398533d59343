// Real servers on loopback, as children of the running test, and a `drover up` to use them.

import { execFileSync, spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { findProgram } from "../../src/base/programs.ts";
import { startDaemon } from "./drover.ts";
import { scratchDir } from "./scratch.ts";
import { eventually } from "./wait.ts";

/** Stopped when the test ends, if not before. */
export function startPeer(program: string, args: string[], env = {}) {
  const child = spawn(findProgram(program) ?? program, args, {
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const streams = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (chunk) => {
      streams[name] += chunk;
    });
  }
  const exited = new Promise((resolve) => child.on("exit", resolve));
  const stop = async () => {
    child.kill();
    await exited;
  };
  onTestFinished(stop);
  return { streams, stop };
}

export function listening(port: number) {
  return eventually(
    () =>
      new Promise<void>((resolve, reject) => {
        const socket = connect(port, "127.0.0.1", () => resolve(void socket.destroy())).on("error", reject);
      }),
  );
}

export function selfSignedCertificate(dir: string) {
  const [cert, key] = [join(dir, "cert.pem"), join(dir, "key.pem")];
  const words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test".split(" ");
  execFileSync("openssl", [...words, "-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key], {
    stdio: "ignore",
  });
  return { cert, key };
}

/** A stand-in web server; gives its address. */
export async function serveHttp(answer: (request: IncomingMessage, body: string, response: ServerResponse) => void) {
  const server = createServer(async (request, response) => answer(request, await text(request), response));
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as { port: number }).port}`;
}

/** The node n1 of the site alpha, with no checks but those in `config`. */
export async function startUp(config: object, home = scratchDir()) {
  const base = { site: "alpha", interval: "200ms", batch: "local", default_checks: false };
  writeFileSync(join(home, "drover.yaml"), JSON.stringify({ ...base, ...config }));
  const env = { DROVER_HOME: home, DROVER_NODE: "n1" };
  const up = startDaemon(["up", "--listen", "127.0.0.1:0"], { env });
  onTestFinished(async () => void (await up.stop()));
  const [, url, token] = await up.waitFor(/ready.*(http:\/\/[\d.:]+)\/login\?token=([\w-]+)/);
  const events = async (type: string) => {
    const response = await fetch(`${url}/api/v1/events?type=${type}`, {
      headers: { authorization: `Bearer ${token}` },
    });
    return await response.json();
  };
  return { ...up, home, env, url, events };
}
