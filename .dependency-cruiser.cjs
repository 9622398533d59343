// The layering of docs/architecture.md: a folder imports only from folders below it.

const assembly = ["cli", "simulation", "roles", "api"];
/** Each capability, with the other capabilities that it may import. */
const capabilities = {
  probes: ["jobs", "info", "archive"],
  jobs: ["runner", "info", "archive"],
  runner: [],
  info: ["archive"],
  network: ["archive"],
  fleet: [],
  repair: [],
  checks: ["sensors"],
  sensors: [],
  notify: [],
  archive: [],
};
const mechanisms = ["plugins", "batch", "identity", "bus", "store", "client", "contracts", "classad", "base"];

const below = (list, folder) => list.slice(list.indexOf(folder) + 1);
const mayImport = (folder, allowed) => ({
  name: `layer-${folder}`,
  severity: "error",
  from: { path: `^src/${folder}/` },
  to: { path: "^src/", pathNot: `^src/(${[folder, ...allowed].join("|")})/` },
});
const known = [...assembly, ...Object.keys(capabilities), ...mechanisms];

module.exports = {
  forbidden: [
    ...assembly.map((folder) => mayImport(folder, below(known, folder))),
    ...Object.entries(capabilities).map(([folder, neighbours]) => mayImport(folder, [...neighbours, ...mechanisms])),
    ...mechanisms.map((folder) => mayImport(folder, below(mechanisms, folder))),
    {
      name: "unplaced-folder",
      severity: "error",
      from: { path: "^src/", pathNot: `^src/(${known.join("|")})/` },
      to: {},
    },
    { name: "no-cycles", severity: "error", from: {}, to: { circular: true } },
    { name: "no-test-code", severity: "error", from: { path: "^(src|web)/" }, to: { path: "^(test|bench)/" } },
    {
      name: "web-uses-the-api",
      severity: "error",
      from: { path: "^web/" },
      to: { path: "^src/", pathNot: "^src/(client|contracts|base)/" },
    },
    {
      name: "agent-loads-nothing-of-the-head",
      severity: "error",
      from: { path: "^src/roles/agent\\.ts$" },
      to: {
        path: "^src/(api|store|archive|notify|info|network|jobs|runner|probes)/",
        pathNot: "/settings\\.ts$",
        reachable: true,
      },
    },
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    exclude: { path: "\\.test\\.tsx?$" },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: "tsconfig.json" },
  },
};
