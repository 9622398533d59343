// Lists what was skipped and why. Under CI a missing peer fails the run; other projects' files are not ours to ship.

import type { TestModule } from "vitest/node";

export default class SkipReporter {
  onTestRunEnd(modules: readonly TestModule[]) {
    const counts = { passed: 0, failed: 0, skipped: 0, pending: 0 };
    for (const test of modules.flatMap((module) => [...module.children.allTests()])) {
      const result = test.result();
      counts[result.state] += 1;
      if (result.state !== "skipped" || result.note === undefined) continue;
      console.log(`skipped: ${test.fullName}: ${result.note}`);
      if (process.env.CI && !/^third-party [^;]*$/.test(result.note)) {
        console.log("  under CI every real peer must be present");
        process.exitCode = 1;
      }
    }
    console.log(`${counts.passed} passed, ${counts.failed} failed, ${counts.skipped} skipped`);
  }
}
