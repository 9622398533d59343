import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { jobOf, knownSite } from "../../../test/support/matching.ts";
import { describeWith, needs, SAMPLES } from "../../../test/support/peers.ts";
import { scratchDir } from "../../../test/support/scratch.ts";
import { formatAd } from "../../info/glue/ads.ts";
import { readJobFile } from "../jdl/job-file.ts";
import { matchOffer, readAdsFile } from "./ads-file.ts";

const offerIn = (text: string) => readAdsFile(join(scratchDir({ ads: text }), "ads"));

test("what `info ads` prints is read, also as an editor saves it", () => {
  const lines = knownSite("alpha").ads.map(formatAd);
  const { matches, rejected } = matchOffer(
    jobOf("", { gpus: 1 }),
    offerIn(`\ufeff# alpha\r\n\r\n${lines.join("\r\n")}`),
  );
  expect(matches.map(({ site, queue, subCluster }) => [site, queue, subCluster])).toEqual([
    ["alpha", "main", "gpu"],
    ["alpha", "gpu", "gpu"],
  ]);
  expect(rejected).toMatchObject([{ id: "alpha.example.org:7420/drover-slurm-main", subCluster: "thin" }]);
});

test("an ad's own Requirements count, and what it does not publish does not", () => {
  const ads = ["[Requirements = other.CpuNumber < 2]", "[]", "[Requirements = Requirements]", "[Requirements = true]"];
  const { matches, rejected } = matchOffer(jobOf("CpuNumber = 2;"), offerIn(ads.join("\n")));
  expect(matches.map(({ id }) => id)).toEqual(["line 2", "line 4"]);
  expect(rejected[0].failed).toEqual([
    { clause: "to meet the queue's own Requirements", because: "they are other.CpuNumber < 2" },
  ]);
});

test.each([
  ["[a = 1]\n[a = 1 b = 2]", /ads:2:8: expected `;` or `]`, found `b`$/],
  ["[\n a = 1\n]", /ads:1:2: .*each line must be one whole ad/],
  ["# nothing\n", /holds no ad/],
])("%j is refused", (text, wanted) => expect(() => offerIn(text)).toThrow(wanted));

describeWith([needs.samples()], "the benchmark's workload", () => {
  test("gives libclassad's matches and ranks", () => {
    const dir = scratchDir();
    execFileSync(process.execPath, [join(SAMPLES, "../bench/classad/generate.mjs"), dir]);
    const [{ spec }] = readJobFile(join(dir, "job.ad")).jobs;
    const { matches, rejected } = matchOffer(spec, readAdsFile(join(dir, "machines.ads")));
    expect(matches).toHaveLength(1207);
    expect(matches.reduce((sum, { rank }) => sum + rank, 0)).toBeCloseTo(-14386939.65, 2);
    expect(matches[0]).toMatchObject({ id: expect.stringMatching(/^ce9381\./), rank: 13468.644 });
    expect(rejected.filter(({ failed }) => failed.length > 0)).toHaveLength(10_000 - 1207);
  }, 60_000);
});
