import { readdirSync, readFileSync } from "node:fs";
import { defineConfig } from "vitest/config";

/** Between them these use the tables of every capability. TEST_STORE=postgres runs all tests there. */
const ON_POSTGRES_TOO = [
  "src/archive/event-*.test.ts",
  "src/checks/{outside-checks,decay/decay}.test.ts",
  "src/fleet/{roster,inventory/inventory}.test.ts",
  "src/jobs/lifecycle/desk.test.ts",
  "src/notify/notifier.test.ts",
  "src/probes/handed-in.test.ts",
  "src/repair/{testing,power/maintenance}.test.ts",
  "src/repair/{verification/verifier,incidents/partitions,lost-jobs/lost-jobs}.test.ts",
  "src/roles/features/probe-sweep.test.ts",
  "src/sensors/site/{job-watch,bmc/bmc-watch}.test.ts",
];
const testsIn = (folder: string): string[] =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((path) => path.endsWith(".test.ts"))
    .map((path) => `${folder}/${path}`);
const UNIT_TESTS = ["src", "web", "bench"].flatMap(testsIn);
const END_TO_END_TESTS = testsIn("test");
const replacesModules = (path: string): boolean => readFileSync(path, "utf8").includes("vi.mock(");
const allOnPostgres = process.env.TEST_STORE === "postgres";
const unit = { testTimeout: 30_000, hookTimeout: 90_000 };
const endToEnd = { testTimeout: 180_000, hookTimeout: 180_000 };
const onPostgres = { env: { TEST_STORE: "postgres" }, setupFiles: "test/support/postgres-project.ts" };

export default defineConfig({
  test: {
    reporters: ["default", "./test/support/skip-reporter.ts"],
    // The long tests mostly wait for Slurm, so it takes four to keep two cores busy.
    maxWorkers: 4,
    projects: [
      {
        test: {
          name: "unit",
          include: UNIT_TESTS.filter((path) => !replacesModules(path)),
          // Loading the modules anew for each file takes longer than most of these tests do.
          isolate: allOnPostgres,
          restoreMocks: true,
          unstubEnvs: true,
          unstubGlobals: true,
          ...unit,
          ...(allOnPostgres && onPostgres),
        },
      },
      {
        test: {
          name: "unit with mocks",
          include: UNIT_TESTS.filter(replacesModules),
          ...unit,
          ...(allOnPostgres && onPostgres),
        },
      },
      {
        test: {
          name: "unit on PostgreSQL",
          include: ON_POSTGRES_TOO,
          ...onPostgres,
          ...unit,
        },
      },
      {
        test: {
          name: "end-to-end",
          include: END_TO_END_TESTS.filter((path) => !replacesModules(path)),
          isolate: allOnPostgres,
          unstubEnvs: true,
          ...endToEnd,
        },
      },
      { test: { name: "end-to-end with mocks", include: END_TO_END_TESTS.filter(replacesModules), ...endToEnd } },
    ],
  },
});
