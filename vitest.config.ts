import { defineConfig } from "vitest/config";

/** Between them these use the tables of every capability. TEST_STORE=postgres runs all tests there. */
const ON_POSTGRES_TOO = [
  "src/archive/event-*.test.ts",
  "src/checks/{outside-checks,decay/decay}.test.ts",
  "src/fleet/{roster,inventory/inventory}.test.ts",
  "src/jobs/lifecycle/desk.test.ts",
  "src/notify/notifier.test.ts",
  "src/repair/{testing,power/maintenance}.test.ts",
  "src/repair/{verification/verifier,incidents/partitions,lost-jobs/lost-jobs}.test.ts",
  "src/sensors/site/{job-watch,bmc/bmc-watch}.test.ts",
];
const unit = { testTimeout: 30_000, hookTimeout: 90_000 };
const onPostgres = { env: { TEST_STORE: "postgres" }, setupFiles: "test/support/postgres-project.ts" };

export default defineConfig({
  test: {
    reporters: ["default", "./test/support/skip-reporter.ts"],
    // The long tests mostly wait for Slurm, so three keep two cores busy.
    maxWorkers: 3,
    projects: [
      {
        test: {
          name: "unit",
          include: ["{src,web,bench}/**/*.test.ts"],
          ...unit,
          ...(process.env.TEST_STORE === "postgres" && onPostgres),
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
      { test: { name: "end-to-end", include: ["test/**/*.test.ts"], testTimeout: 120_000, hookTimeout: 120_000 } },
    ],
  },
});
