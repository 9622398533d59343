// `drover job match` against a file, and against two real heads: one's broker reads the other's metrics and attributes.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { formatAd } from "../src/info/glue/ads.ts";
import { drover, droverJson } from "./support/drover.ts";
import { knownSite } from "./support/matching.ts";
import { describeWith, needs, REPOSITORY } from "./support/peers.ts";
import { scratchDir } from "./support/scratch.ts";
import { serveHttp, startUp } from "./support/site-peers.ts";
import { eventually } from "./support/wait.ts";

const PROGRAM = 'Executable = "/bin/true";';

test("--ads lists the ranked queues and why the others fail, and starts nothing", async () => {
  const dir = scratchDir({
    ads: knownSite("alpha").ads.map(formatAd).join("\n"),
    "gpu.jdl": `${PROGRAM} Requirements = other.DroverGPUs >= 2; Rank = other.GlueCEStateFreeCPUs;`,
    "slow.jdl": `${PROGRAM} Requirements = RegExp("(a+)+$", "${"a".repeat(60)}b");`,
  });
  const match = (job: string) =>
    drover(["job", "match", join(dir, job), "--ads", join(dir, "ads")], { env: { DROVER_HOME: "/dev/null/none" } });
  const [ranked, refused] = await Promise.all([match("gpu.jdl"), match("slow.jdl")]);
  expect(ranked.status).toBe(0);
  expect(ranked.stdout).toMatch(
    /^RANK .*\n128 +alpha +gpu +gpu +alpha.example.org:7420\/drover-slurm-gpu\n\nRejected:\n/,
  );
  expect(ranked.stdout).toContain("  needs other.DroverGPUs >= 2, but DroverGPUs is 0\n");
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining("simplify the regular expression") });
});

describeWith([needs.program("python3")], "two heads", () => {
  test("a job is matched by another site's metrics, and by what its plugin hears from a monitor", async () => {
    const monitor = await serveHttp((_, __, response) => void response.end('{"intensity": 42}'));
    const plugins = { "outside-monitor": { every: "200ms", parameters: { url: monitor } } };
    const beta = await startUp({ site: "beta", head_plugins: "own-account", plugins });
    const dir = scratchDir();
    const { token } = await droverJson(["token", "create", "alpha", "--role", "viewer"], beta);
    writeFileSync(join(dir, "token"), token, { mode: 0o600 });
    const sites = [{ name: "beta", url: beta.url, token_file: join(dir, "token") }];
    const [alpha] = await Promise.all([
      startUp({ sites, directory: { every: "200ms", stale_after: "1m" } }),
      droverJson(
        ["plugin", "add", join(REPOSITORY, "examples/plugins/outside-monitor"), "--head", "--soak", "1s"],
        beta,
      ),
    ]);

    const parameter = (metric: string, age: number) =>
      `ppt_getClusterParameter("sum", "${metric}", other.groupGlueCEUniqueId, ${age})`;
    const clauses = [
      "other.CarbonIntensity == 42",
      `${parameter("idle_bogomips", 0)} >= 0`,
      `${parameter("cpu.count", 60)} == other.GlueHostArchitectureSMPSize`,
    ];
    const job = join(dir, "job.jdl");
    writeFileSync(job, `${PROGRAM} Requirements = ${clauses.join(" && ")}; Rank = ${parameter("cpu.count", 0)};`);
    await eventually(async () => {
      const answer = await droverJson(["job", "match", job], alpha);
      expect(answer.matches, JSON.stringify(answer)).toMatchObject([{ site: "beta", rank: expect.any(Number) }]);
    });
  });
});
