// One MPI world over the lab's two sites, which differ in account, folder and setup. The test stands in for the broker.

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { MPI_FLAVOURS, type MpiFlavour, type Payload } from "../src/contracts/job-spec.ts";
import type { SiteEntry } from "../src/contracts/site-list.ts";
import { Lab, labNeeds } from "./support/lab.ts";
import { expectNothingLeft } from "./support/leftovers.ts";
import { describeWith, REPOSITORY } from "./support/peers.ts";
import { type PartWish, passBarrier, SpanStand, type StandPart, sendPlan } from "./support/span-stand.ts";
import { eventually } from "./support/wait.ts";

const NODES = ["alpha1", "alpha2", "beta1", "beta2"];
const ON_TWO_HOSTS = { cpus: 2, hosts: 2, cpusAHost: 1 };
const IMPATIENT: Payload["environment"] = [["DROVER_SPAN_SILENCE_SECONDS", "4"]];

describeWith(labNeeds(), "a job over two sites", () => {
  let lab: Lab;
  let entries: SiteEntry[];
  let stand: SpanStand;
  let releases = 0;

  beforeAll(async () => {
    lab = await Lab.up();
    const at = (name: string, user: "labuser" | "labuser2") =>
      ({ name, batch: "slurm", exec: lab.prefix(`${name}-ctl`, { user }), node: lab.node }) as const;
    entries = [
      { ...at("alpha", "labuser"), workdir: "/srv/labuser/my jobs" },
      { ...at("beta", "labuser2"), scratch: "/tmp" },
    ];
    stand = new SpanStand(entries);
    writeFileSync(join(lab.share, "world.c"), readFileSync(join(REPOSITORY, "test/support/span-world.c")));
    // Every node's first address is one that all of them have, as a container bridge's is.
    const decoy = `ip link add name decoy type bridge; ip addr add 172.17.0.1/16 dev decoy; ip link set decoy up`;
    await Promise.all([
      ...MPI_FLAVOURS.map((flavour) => lab.sh("ops", `mpicc.${flavour} -o world.${flavour} world.c`)),
      ...NODES.map((node) => lab.sh(node, decoy)),
    ]);
  });
  afterAll(async () => {
    stand?.close();
    await lab?.down();
  });

  const wish = (
    site: string,
    flavour: MpiFlavour,
    payload: Partial<Payload> = {},
    rest?: Partial<PartWish>,
  ): PartWish => ({
    site,
    resources: ON_TWO_HOSTS,
    files: { world: readFileSync(join(lab.share, `world.${flavour}`)), input: "three trips\n" },
    payload: { executable: "world", arguments: [], ...payload },
    ...rest,
  });
  const both = (flavour: MpiFlavour, payload?: Partial<Payload>, rest?: Partial<PartWish>) =>
    ["alpha", "beta"].map((site) => wish(site, flavour, payload, rest));
  const endsOf = (parts: readonly StandPart[]) => Promise.all(parts.map(async (part) => (await part.record()).end));
  const failure = (reason: RegExp) => ({ kind: "failed", reason: expect.stringMatching(reason) });
  const exit = (exitCode: number) => ({ kind: "exited", exitCode });

  /** Its ranks have spoken, and sleep until `release`. */
  async function running(
    flavour: MpiFlavour,
    environment = IMPATIENT,
    broker = stand,
    places: Partial<PartWish>[] = [],
  ) {
    const file = join(lab.share, `release-${++releases}`);
    const parts = await broker.submit(
      both(flavour, { arguments: [file], environment }).map((one, at) => ({ ...one, ...places[at] })),
    );
    await passBarrier(parts);
    await eventually(async () => expect(await parts[0].log()).toContain("3/4|"));
    return { parts, release: () => writeFileSync(file, "") };
  }

  async function expectClean(skipHosts: readonly string[] = []): Promise<void> {
    await expectNothingLeft(lab, { skipHosts });
    const listing = "find /tmp /dev/shm -maxdepth 1 -user labuser -o -maxdepth 1 -user labuser2";
    const nodes = NODES.filter((node) => !skipHosts.includes(node));
    expect((await Promise.all(nodes.map((node) => lab.sh(node, listing)))).join("")).toBe("");
  }

  describe("that runs, on hosts with the same names", () => {
    const rename = (site: string) => Promise.all([1, 2].map((n) => lab.sh(`beta${n}`, `hostname ${site}${n}`)));
    beforeAll(() => rename("alpha"));
    afterAll(() => rename("beta").then(() => expectClean()));

    test.concurrent.for(MPI_FLAVOURS)("with %s is one world, with each rank at home", async (flavour, { expect }) => {
      const environment: Payload["environment"] = [
        ["INPUT", "1"],
        ["DROVER_SPAN_INTERFACES", "decoy,eth0"],
        ["DROVER_SPAN_PORTS", "50000-50999"],
      ];
      const payload = { environment, stdin: "input", outputs: ["rank-*"] };
      // A site's own fabric, which the other lacks.
      const fabric = "export OMPI_MCA_pml=ucx OMPI_MCA_btl_tcp_if_exclude=eth0 UCX_NET_DEVICES=mlx5_0:1";
      const parts = await stand.submit([
        wish("alpha", flavour, { ...payload, setup: ["export WORD=first", fabric] }),
        wish("beta", flavour, { ...payload, launcher: ["srun"] }, { resources: { cpus: 4, hosts: 2, cpusAHost: 2 } }),
      ]);
      await passBarrier(parts);
      const records = await Promise.all(parts.map((part) => part.record()));
      // Open MPI warns when its remote shell starts quickly.
      expect((await parts[0].log("stderr")).replace(/.*Warning: setpgid.*\n/g, "")).toBe("");
      expect(records.map(({ end, warnings }) => [end, warnings])).toEqual(parts.map(() => [exit(0), []]));
      const fix = flavour === "mpich" ? "fixed" : "-";
      const atAlpha = `labuser|allocated|/srv/labuser/my jobs/${parts[0].id}/work|0|first|${fix}`;
      const atBeta = `labuser2|allocated|SCRATCH|1|-|${fix}`;
      expect((await parts[0].log()).replace(/\|\/tmp\/[^|]+/g, "|SCRATCH").split("\n")).toEqual([
        "read three trips",
        ...["alpha1", "alpha2"].map((host, rank) => `${rank}/6|${host}|${atAlpha}`),
        ...["alpha1", "alpha1", "alpha2", "alpha2"].map((host, rank) => `${rank + 2}/6|${host}|${atBeta}`),
        "",
      ]);
      expect(records.map(({ outputs }) => outputs.map(({ path }) => path).join())).toEqual([
        "rank-0,rank-1",
        "rank-2,rank-3,rank-4,rank-5",
      ]);
    });

    test.concurrent.for(MPI_FLAVOURS)("with %s may have two parts on a host, and fail", async (flavour, { expect }) => {
      const rest = { hostlist: flavour === "mpich" ? "alpha1" : "alpha2", resources: { cpus: 1 } };
      const part = wish("alpha", flavour, { environment: [["STATUS", "7"]] }, rest);
      const parts = await stand.submit([part, part]);
      await passBarrier(parts);
      expect(await endsOf(parts)).toEqual([exit(7), exit(7)]);
      expect(await parts[0].log()).toMatch(/^0\/2\|.*\|0\|.*\n1\/2\|.*\|1\|/);
    });
  });

  describe("that cannot start", () => {
    afterAll(() => expectClean());
    const small = { resources: { cpus: 1 } };

    test.concurrent("names the builds that differ", async ({ expect }) => {
      const bin = join(lab.share, "newer/bin");
      mkdirSync(bin, { recursive: true });
      writeFileSync(join(bin, "mpiexec"), '#!/bin/sh\necho "mpiexec (OpenRTE) 4.1.99"\n', { mode: 0o755 });
      const setup = [`export MPI_OPENMPI_PATH=${lab.share}/newer`];
      const parts = await stand.submit([
        wish("alpha", "openmpi", {}, small),
        wish("beta", "openmpi", { setup }, small),
      ]);
      await sendPlan(parts);
      const message = /the MPI builds differ: alpha has Open MPI [\d.]+ on \w+, and beta has Open MPI 4.1.99 on/;
      for (const part of parts) {
        expect(await part.until("failed")).toMatchObject({ fault: { kind: "build", parts: [0, 1] } });
        expect(await part.record()).toMatchObject({ end: failure(message), payloadStarted: false });
      }
    });

    test.concurrent("names the hosts that cannot reach each other", async ({ expect }) => {
      const setup = ['[ -n "$SLURM_JOB_ID" ] && export DROVER_SPAN_INTERFACES=decoy'];
      const parts = await stand.submit([wish("alpha", "mpich", {}, small), wish("beta", "mpich", { setup }, small)]);
      await sendPlan(parts);
      const message = /alpha\d at alpha cannot reach beta\d at beta: 172.17.0.1 port \d+: the connection is refused$/;
      for (const part of parts) {
        expect(await part.until("failed")).toMatchObject({ fault: { kind: "network", parts: [0, 1] } });
        expect(await part.record()).toMatchObject({ end: failure(message), payloadStarted: false });
      }
    });

    test.concurrent("lets in no part without the key, and is released by the broker", async ({ expect }) => {
      const [lead, other] = await stand.submit(both("openmpi", {}, small));
      await sendPlan([lead, other], ([first, ...rest]) => [
        { ...first, contact: first.contact && { ...first.contact, key: "0".repeat(64) } },
        ...rest,
      ]);
      expect((await other.record()).end).toEqual(failure(/what answers there does not have this job's key/));
      lead.send({ kind: "go" });
      await lead.connect();
      await lead.until("checking");
      lead.send({ kind: "abort", reason: "another set is tried" });
      expect(await lead.record()).toMatchObject({ end: failure(/another set is tried/), payloadStarted: false });
    });

    test.concurrent.for(MPI_FLAVOURS)("names a proxy of %s that fails", async (flavour, { expect }) => {
      const bin = join(lab.share, `broken-${flavour}/bin`);
      mkdirSync(bin, { recursive: true });
      writeFileSync(join(bin, "mpiexec"), `#!/bin/sh\nexec mpiexec.${flavour} "$@"\n`, { mode: 0o755 });
      for (const proxy of ["orted", "hydra_pmi_proxy"]) {
        writeFileSync(join(bin, proxy), "#!/bin/sh\necho no library >&2; exit 127\n", { mode: 0o755 });
      }
      const setup = [`export MPI_${flavour.toUpperCase()}_MPIEXEC=${bin}/mpiexec`];
      const environment = IMPATIENT;
      const parts = await stand.submit([
        wish("alpha", flavour, { environment }, small),
        wish("beta", flavour, { environment, setup }, small),
      ]);
      await passBarrier(parts);
      expect(await endsOf(parts)).toEqual(parts.map(() => failure(/at beta exited with status 127: no library$/)));
    });

    test.concurrent("gives up by itself when no plan comes", async ({ expect }) => {
      const parts = await stand.submit(both("openmpi", {}, { waitSeconds: 1 }));
      expect(await endsOf(parts)).toEqual(parts.map(() => failure(/the other parts have not started within 1s/)));
    });

    test.concurrent("refuses a script that starts MPI itself", async ({ expect }) => {
      const files = { "job.sh": "#!/bin/sh\nmpirun ./world\n" };
      const [part] = await stand.submit([wish("beta", "openmpi", { executable: "job.sh" }, { ...small, files })]);
      expect((await part.record()).end).toEqual(failure(/job.sh starts MPI itself, so it cannot span sites/));
    });
  });

  describe("whose part is disturbed", () => {
    afterAll(() => expectClean());

    test.concurrent("outlives its broker, and the suspension of a part", async ({ expect }) => {
      const broker = new SpanStand(entries);
      const { parts, release } = await running("openmpi", IMPATIENT, broker);
      broker.close();
      await lab.sh("beta-ctl", `scontrol suspend ${parts[1].batchId}`);
      // The lead knocks after each half of the silence. What the stopped runner has not accepted stays in its queue.
      const knocks = "ss -Hltn '( not sport = :6818 )' | awk '$2 >= 3'";
      await eventually(async () => expect(await lab.sh("beta1", knocks)).not.toBe(""));
      await lab.sh("beta-ctl", `scontrol resume ${parts[1].batchId}`);
      release();
      expect(await endsOf(parts)).toEqual([exit(0), exit(0)]);
    });

    test.concurrent("ends everywhere when a part is cancelled, or a proxy is killed", async ({ expect }) => {
      const [cancelled, killed] = await Promise.all([running("openmpi", []), running("mpich", [])]);
      await lab.sh("beta-ctl", `scancel ${cancelled.parts[1].batchId}`);
      const pids = `$(scontrol listpids ${killed.parts[1].batchId} | awk '$1 > 0 && NR > 1 { print $1 }')`;
      await lab.sh("beta2", `kill -KILL $(ps -o pid=,comm= ${pids} | awk '$2 == "hydra_pmi_proxy" { print $1 }')`);
      expect(await endsOf(cancelled.parts)).toEqual([failure(/at beta/), failure(/cancelled in Slurm/)]);
      expect(await endsOf(killed.parts)).toEqual(killed.parts.map(() => failure(/on beta2 at beta was killed/)));
    });
  });

  describe("that loses hosts", () => {
    afterEach(() => expectClean());

    test("ends on both sides of a silent cut, without a broker", async () => {
      const broker = new SpanStand(entries);
      const jobs = await Promise.all(MPI_FLAVOURS.map((flavour) => running(flavour, IMPATIENT, broker)));
      broker.close();
      await lab.verb("cut", "beta");
      try {
        for (const { parts } of jobs) {
          expect(await endsOf(parts)).toEqual([
            failure(/the part on beta1 at beta is silent for 4s/),
            failure(/the part on alpha1 at alpha is silent for 4s/),
          ]);
        }
      } finally {
        await lab.verb("heal", "beta");
      }
    });

    test("ends everywhere when the lead's host dies, or a part's second one", async () => {
      const on = (hostlist: string) => ({ hostlist, resources: { cpus: 2, hosts: 1 } });
      const jobs = await Promise.all([
        running("mpich", IMPATIENT, stand, [on("alpha1"), on("beta1")]),
        running("openmpi", IMPATIENT, stand, [on("alpha2"), {}]),
      ]);
      const power = (state: string) => Promise.all(["alpha1", "beta2"].map((host) => lab.verb("power", host, state)));
      await power("off");
      expect((await jobs[0].parts[1].record()).end).toEqual(failure(/on alpha1 at alpha (is silent|has gone)/));
      expect(await endsOf(jobs[1].parts)).toEqual(Array(2).fill(failure(/beta2 at beta (is silent|has gone)/)));
      await power("on");
    });
  });
});
