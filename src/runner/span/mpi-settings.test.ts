import { expect, test } from "vitest";
import { proxyEnvironment, proxyWords } from "./mpi-settings.ts";

test("a proxy's words leave out the lead's paths and interface", () => {
  const prefix = "PATH=/opt/mpi/bin:$PATH ; export PATH ; /opt/mpi/bin/orted";
  const rest =
    '--daemonize -mca orte_hnp_uri "1.0;tcp://10.0.0.1:5" -mca oob_tcp_if_include "10.0.0.1/32" -mca plm "rsh"';
  expect(proxyWords(`${prefix} ${rest}`)).toEqual([
    "-mca",
    "orte_hnp_uri",
    "1.0;tcp://10.0.0.1:5",
    "-mca",
    "plm",
    "rsh",
  ]);
  expect(proxyWords('"/opt/my mpi/hydra_pmi_proxy" --proxy-id 3 ')).toEqual(["--proxy-id", "3"]);
});

test.for(["sleep 1", "orted -x; true", "orted $(true)"])("%s is no proxy's command", (command) => {
  expect(() => proxyWords(command)).toThrow("mpiexec starts its proxy in an unknown way");
});

test("the job's own settings of its MPI win, and a site's fabric does not", () => {
  const order = { host: 0, address: "10.0.0.1", ranks: 1, worldSize: 2, words: [], proxy: "", cwd: "/w", script: "go" };
  const place = {
    own: { interface: "eth1", address: "10.0.0.1" },
    temporary: "/t",
    sharedMemory: "/s",
    started: "/t/started",
  };
  const given = { UCX_TLS: "rc", UCX_NET_DEVICES: "mlx5_0:1", OTHER: "kept" };
  const env = proxyEnvironment({ ...order, flavour: "mpich", jobsOwn: ["UCX_TLS"] }, place, given);
  expect(env).toMatchObject({ UCX_TLS: "rc", UCX_NET_DEVICES: "eth1", OTHER: "kept" });
  expect(env.DROVER_RANK_SCRIPT).not.toContain("UCX_TLS");
});
