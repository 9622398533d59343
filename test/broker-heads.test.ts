// Two people's jobs through the unprivileged heads of both Slurm sites. Beta trusts alpha's authority and a grid's.

import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { JobDetail } from "../src/contracts/broker.ts";
import { GridCertificate } from "./support/grid-ca.ts";
import { type Daemon, Lab, type Outcome } from "./support/lab.ts";
import { describeWith, needs } from "./support/peers.ts";
import { writeTree } from "./support/scratch.ts";
import { siteNeeds } from "./support/site.ts";
import { eventually } from "./support/wait.ts";

const SITES = ["alpha", "beta"] as const;
const AS_HEAD = ["setpriv", "--reuid=drover", "--regid=drover", "--init-groups", "env", "DROVER_HOME=/srv/head"];
const JAN = "/C=PL/O=GRID/CN=Jan Kowalski";
const urlOf = (site: string): string => `https://${site}-ctl:7420`;

describeWith([...siteNeeds(), needs.program("openssl"), needs.program("curl")], "jobs through heads", () => {
  let lab: Lab;
  let helper: string;
  let jan: GridCertificate;
  const heads: Daemon[] = [];
  const read = (path: string): string => readFileSync(join(lab.share, path), "utf8");

  /** A person at alpha, with a home called so. */
  function person(user: "labuser" | "labuser2" | undefined, home: string, host = "alpha-ctl") {
    const run = (words: string[], input?: string): Promise<Outcome> =>
      lab.exec(host, [...lab.drover, ...words], { user, input, env: { DROVER_HOME: `${lab.share}/${home}` } });
    async function json<Answer = JobDetail>(...words: string[]): Promise<Answer> {
      const { status, stdout, stderr } = await run([...words, "--json"]);
      expect(status, stdout + stderr + heads.map((head) => head.output()).join("")).toBe(0);
      return JSON.parse(stdout);
    }
    const logIn = (site: string, ...flags: string[]): string[] => [
      "login",
      urlOf(site),
      "--ca",
      `${site}.pem`,
      ...flags,
    ];
    return { run, json, logIn };
  }
  const first = person("labuser", "first");
  const second = person("labuser2", "second");

  /** Gives the file's name. */
  function jobFile(name: string, site: string, attributes: string): string {
    const text = `${attributes} StdOutput = "out"; OutputSandbox = "out"; Requirements = other.DroverSite == "${site}";`;
    writeTree(lab.share, { [`${name}.jdl`]: text });
    return `${name}.jdl`;
  }
  const WHO = 'Executable = "who.sh"; InputSandbox = "who.sh";';

  async function setUpHead(site: string): Promise<void> {
    const drover = [...AS_HEAD, ...lab.drover].join(" ");
    await lab.sh(
      `${site}-ctl`,
      `useradd --system --user-group drover; install -d -o drover -m 700 /srv/head
      echo 'drover ALL=(root) NOPASSWD: ${helper}' >/etc/sudoers.d/drover
      printf 'JOB_ACCOUNTS=labuser, @labuser2\\r\\nNODE=${lab.node}\\r\\n' >/etc/drover/helper.conf
      ${drover} init --site ${site} --address ${site}-ctl; install -m 644 /srv/head/pki/ca.pem ${site}.pem`,
    );
  }

  async function startHead(site: string, settings: string): Promise<void> {
    // No agent runs here to find the MPI.
    const input = `interval: 500ms\ninfo: { mpi: [OPENMPI] }\n${settings}`;
    await lab.sh(`${site}-ctl`, "cat >/srv/head/drover.yaml", { input });
    const head = lab.spawn(`${site}-ctl`, [...AS_HEAD, ...lab.drover, "head"]);
    heads.push(head);
    await head.waitFor(/head is ready/, 60_000);
  }

  const sitesKey = (): string =>
    `sites:\n${SITES.map((site) => `  - { name: ${site}, url: "${urlOf(site)}", ca_file: ${lab.share}/${site}.pem }\n`).join("")}`;

  beforeAll(async () => {
    lab = await Lab.up();
    helper = `${lab.packageDir}/libexec/drover-helper`;
    const grid = GridCertificate.root(join(lab.share, "grid"), "/C=PL/O=GRID/CN=Grid CA");
    jan = grid.issue(JAN);
    writeTree(lab.share, {
      "who.sh": '#!/bin/sh\necho "$(id -un) on $(hostname)"\n',
      "grid-mapfile": `"${JAN}" labuser2\n`,
    });
    await Promise.all(SITES.map(setUpHead));
    const trust = `users:
  authorities:
    - { name: alpha, ca_file: ${lab.share}/alpha.pem, map: { labuser: labuser } }
    - { name: grid, ca_file: ${grid.certFile}, grid_mapfile: ${lab.share}/grid-mapfile }\n`;
    await Promise.all([startHead("alpha", sitesKey()), startHead("beta", trust)]);
    await Promise.all([first, second].map(({ json, logIn }) => json(...logIn("alpha"))));
    await eventually(async () => {
      const sites = await first.json<{ freshness: string }[]>("site", "list");
      expect(sites).toMatchObject([{ freshness: "fresh" }, { freshness: "fresh" }]);
    });
  });
  afterAll(() => lab?.down());

  test.concurrent("a job runs at the head's own site as the person who sent it, and is theirs alone", async () => {
    const { id } = await second.json("job", "submit", jobFile("own", "alpha", WHO), "--dir", "own");
    expect(read("own/out")).toMatch(/^labuser2 on alpha[12]\n$/);
    const tries = [["status"], ["logs"], ["cancel"], ["output", "--dir", "stolen"]];
    for (const tried of await Promise.all(tries.map((words) => first.run(["job", ...words, id])))) {
      expect(tried).toMatchObject({ status: 2, stdout: "", stderr: expect.stringMatching(/no job/) });
    }
    expect((await first.json<JobDetail[]>("job", "list")).map((job) => job.id)).not.toContain(id);
  });

  test.concurrent("alpha's broker vouches for a person at beta, where their MPI job is one world", async () => {
    const mpi = `JobType = "openmpi"; HostNumber = 2; SMPGranularity = 2;
      Executable = "hello.openmpi"; InputSandbox = "${lab.dir}/bin/hello.openmpi";`;
    const { attempts } = await first.json("job", "submit", jobFile("mpi", "beta", mpi), "--dir", "mpi");
    const ranks = [0, 1, 2, 3].map((rank) => `rank ${rank} of 4 on beta${rank < 2 ? 1 : 2} sum 6`);
    expect(read("mpi/out").trim().split("\n").sort()).toEqual(ranks);
    expect(await lab.sh("beta-ctl", `scontrol show job ${attempts[0]?.batchId}`)).toContain("UserId=labuser(");
  });

  test.concurrent("a workflow's child waits behind its parent at beta, and their file comes on to alpha", async () => {
    const node = (name: string, site: string, more = "") =>
      `${name} = [ StdOutput = "${name}"; OutputSandbox = "${name}"; Requirements = other.DroverSite == "${site}"; ${more} ];`;
    const passOn = (parent: string) => `Executable = "/bin/cat"; StdInput = "${parent}"; InputFrom = "${parent}";`;
    const nodes = [node("a", "beta", WHO), node("b", "beta", passOn("a")), node("c", "alpha", passOn("b"))];
    writeTree(lab.share, { "flow.jdl": `Type = "DAG"; Nodes = [ ${nodes.join("\n")} ];` });
    const { id } = await first.json("job", "submit", "flow.jdl", "--dir", "flow");
    expect(read("flow/c/c")).toMatch(/^labuser on beta[12]\n$/);
    const { attempts, timeline } = await first.json("job", "why", `${id}1`);
    expect([attempts.length, JSON.stringify(timeline)]).toEqual([1, expect.stringContaining("to wait there")]);
  });

  test.concurrent("a person's own broker reads and uses beta with the certificate of a login at alpha", async () => {
    const own = person("labuser", "own-broker");
    await own.json(...own.logIn("alpha"));
    writeFileSync(join(lab.share, "own-broker/drover.yaml"), `site: desk\n${sitesKey()}`);
    await own.json("job", "submit", jobFile("desk", "beta", WHO), "--dir", "desk");
    expect(read("desk/out")).toMatch(/^labuser on beta[12]\n$/);
    expect(await own.json(...own.logIn("beta"))).toMatchObject({ name: "labuser@alpha", role: "user" });
  });

  test.concurrent("a grid certificate gets the account that the grid-mapfile names", async () => {
    const visitor = person(undefined, "visitor", "ops");
    cpSync(jan.certFile, join(lab.share, "usercert.pem"));
    jan.openssl(
      "pkey",
      "-in",
      "key.pem",
      "-aes256",
      "-passout",
      "pass:open sesame",
      "-out",
      `${lab.share}/userkey.pem`,
    );
    const words = visitor.logIn("beta", "--cert", "usercert.pem", "--key", "userkey.pem");
    expect((await visitor.run(words, "open sesame\n")).stderr).toContain("You are Jan Kowalski@grid (user)");
    expect(read("visitor/login.json")).not.toContain("PRIVATE KEY");
    await visitor.json("job", "submit", jobFile("grid", "beta", WHO), "--dir", "grid-out");
    expect(read("grid-out/out")).toMatch(/^labuser2 on beta[12]\n$/);
  });

  test.concurrent("one account can neither read nor cancel another's attempt at the gateway", async () => {
    const sleeper = 'Executable = "/bin/sh"; Arguments = "-c \'echo secret; sleep 100\'";';
    const { id } = await first.json("job", "submit", jobFile("long", "alpha", sleeper));
    await eventually(async () => expect((await first.run(["job", "logs", id])).stdout).toBe("secret\n"), 60_000);
    const batchId = (await first.json("job", "status", id)).attempts[0]?.batchId;
    const gateway = (home: string, path: string, body?: object): Promise<string> => {
      const { cert, key } = JSON.parse(read(`${home}/login.json`));
      writeTree(lab.share, { [`${home}/both.pem`]: cert + key });
      const json = body ? `-H 'X-Drover-Request: 1' --json '${JSON.stringify(body)}'` : "";
      return lab.sh(
        "ops",
        `curl -sS --cacert alpha.pem -E ${home}/both.pem ${json} '${urlOf("alpha")}/api/v1/gateway${path}'`,
      );
    };
    const log = `/attempts/${id}-1/log?stream=stdout`;
    expect([await gateway("first", log), await gateway("second", log)]).toEqual(["secret\n", ""]);
    await gateway("second", "/cancel", { attempts: [{ id: `${id}-1`, batchId }] });
    const state = (): Promise<string> => lab.sh("alpha-ctl", `squeue -h -t all -j ${batchId} -o %T`);
    expect(await state()).toBe("RUNNING\n");
    await first.json("job", "cancel", id);
    await eventually(async () => expect(await state()).toBe("CANCELLED\n"));
  });

  test.concurrent("someone whom beta has not mapped is refused there, and told why", async () => {
    const unmapped = /CN=labuser2 of alpha is not mapped to an account/;
    expect(await second.run(second.logIn("beta"))).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(unmapped),
    });
    const { id } = await second.json("job", "submit", jobFile("unmapped", "beta", WHO));
    await eventually(async () => expect(JSON.stringify(await second.json("job", "status", id))).toMatch(unmapped));
  });

  test.concurrent("root cannot log in", async () => {
    const root = person(undefined, "root");
    expect(await root.run(root.logIn("alpha"))).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("root is refused"),
    });
  });

  test.concurrent("doctor is content with beta's authorities and helper", async () => {
    const { stdout } = await lab.exec("beta-ctl", [...AS_HEAD, ...lab.drover, "doctor", "--json"]);
    const { findings } = JSON.parse(stdout);
    expect(findings).toContainEqual({
      id: "users",
      status: "ok",
      message: expect.stringContaining("2 other authorities"),
    });
    expect(findings).toContainEqual({
      id: "gateway",
      status: "ok",
      message: expect.stringContaining("labuser, @labuser2"),
    });
  });

  test.concurrent("the helper serves only the people that root has named, with files that only root can change", async () => {
    const refusal = async (settings: string, account: string): Promise<string> => {
      await lab.sh("ops", "cat >/etc/drover/helper.conf", { input: `NODE=${lab.node}\n${settings}\n` });
      const { status, stderr } = await lab.exec("ops", [helper, "porter", account]);
      expect(status, stderr).toBe(2);
      return stderr;
    };
    await lab.sh("ops", `cp ${lab.packageDir}/dist/runner.cjs theirs.cjs`, { user: "labuser" });
    await lab.sh("ops", "useradd --shell /usr/sbin/nologin left");
    const cases = [
      ["", "labuser", /is off/],
      ["JOB_ACCOUNTS=labuser,@labuser", "labuser2", /does not cover labuser2/],
      ["JOB_ACCOUNTS=all,root", "root", /root or a system account/],
      ["JOB_ACCOUNTS=all", "daemon", /system account/],
      ["JOB_ACCOUNTS=all", "nobody", /system account/],
      ["JOB_ACCOUNTS=all", "left", /disabled/],
      ["JOB_ACCOUNTS=all", "61000", /no account/],
      ["JOB_ACCOUNTS=all", "--login", /must be an account's name/],
      [`JOB_ACCOUNTS=all\nRUNNER=${lab.share}/theirs.cjs`, "labuser", /theirs.cjs must be owned by root/],
    ] as const;
    for (const [settings, account, cause] of cases) expect(await refusal(settings, account)).toMatch(cause);
  });
});
