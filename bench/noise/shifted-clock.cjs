// Loaded into an agent with `node --require`. On SIGUSR2 its wall clock falls behind by the milliseconds in the file
// that CLOCK_LAG_FILE names, so that its rounds come that much later.

const { readFileSync } = require("node:fs");

const trueNow = Date.now;
let lagMs = 0;

Date.now = () => trueNow() - lagMs;
process.on("SIGUSR2", () => {
  lagMs = Number(readFileSync(process.env.CLOCK_LAG_FILE, "utf8"));
});
