import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    reporters: ["default", "./test/support/skip-reporter.ts"],
    // The long tests mostly wait for Slurm, so three keep two cores busy.
    maxWorkers: 3,
    projects: [
      { test: { name: "unit", include: ["{src,web,bench}/**/*.test.ts"], testTimeout: 30_000, hookTimeout: 90_000 } },
      { test: { name: "end-to-end", include: ["test/**/*.test.ts"], testTimeout: 120_000, hookTimeout: 120_000 } },
    ],
  },
});
