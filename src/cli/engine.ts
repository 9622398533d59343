// Fits V8 to a process that does little work. Once a flag has changed, V8 refuses all cached code.
// Only numbers that V8 reads afresh each time are changed: switching parts of a running V8 off can crash it.

/** The optimising compiler costs more CPU and memory than it saves on code that runs so seldom. */
export async function skipOptimising(): Promise<void> {
  // Code that is cached under other flags than the next run starts with would be of no use to it.
  if (process.env.DROVER_WRITE_CODE_CACHE === "1") return;
  (await import("node:v8")).setFlagsFromString("--max-optimized-bytecode-size=0");
}

/** Loading the program would enlarge the space for new objects by megabytes, which a round does not need. */
export async function keepHeapSmall(): Promise<void> {
  (await import("node:v8")).setFlagsFromString("--semi-space-growth-factor=1");
}
