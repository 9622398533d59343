// Which MPIs a site has, from what its launchers and its list of modules say.

export interface MpiFound {
  readonly flavour: string;
  readonly version: string | null;
  /** What must be loaded; null if a login shell has it. */
  readonly module: string | null;
}

const BY_GREETING: readonly (readonly [string, RegExp])[] = [
  ["openmpi", /\((?:Open MPI|OpenRTE)\) (\d[\w.]*)/],
  ["intelmpi", /Intel\(R\) MPI.*?Version (\d[\w.]*)/],
  ["mpich", /HYDRA.*?Version: *(\d[\w.]*)/],
];

const BY_MODULE: readonly (readonly [string, RegExp])[] = [
  ["openmpi", /^(open-?mpi\d*|hpcx-mpi)$/],
  ["cray-mpich", /^cray-mpich$/],
  ["mpich", /^mpich\d?$/],
  ["mvapich", /^mvapich\d?$/],
  ["intelmpi", /^(impi|intel-?mpi|intel-oneapi-mpi)$/],
  ["spectrum-mpi", /^spectrum[-_]mpi$/],
  ["mpt", /^h?mpt$/],
];

export function mpiIn(greetings: readonly string[], modules: readonly string[]): MpiFound[] {
  const found = [...greetings.flatMap(ofGreeting), ...modules.flatMap(ofModule)];
  return [...new Map(found.map((mpi) => [JSON.stringify(mpi), mpi])).values()];
}

function ofGreeting(greeting: string): MpiFound[] {
  return BY_GREETING.flatMap(([flavour, pattern]) => {
    const version = pattern.exec(greeting)?.[1];
    return version === undefined ? [] : [{ flavour, version, module: null }];
  });
}

/** Such as `OpenMPI/4.1.5-GCC-12.3.0` and `mpi/mpich-x86_64`; not `hdf5/1.14-openmpi`, which only uses one. */
function ofModule(line: string): MpiFound[] {
  const module = /^(\w[\w.+/-]*[\w+])(?:\s*[(<].*)?$/.exec(line)?.[1];
  if (module === undefined) return [];
  const [name = "", ...rest] = module.replace(/^mpi\//i, "").split("/");
  const bare = name.toLowerCase().replace(/-(\d.*|x86_64|aarch64|ppc64le)$/, "");
  const flavour = BY_MODULE.find(([, pattern]) => pattern.test(bare))?.[0];
  const version = /(?:^|[-/])(\d+(?:\.\d+)+)/.exec([name, ...rest].join("/"))?.[1] ?? null;
  return flavour === undefined ? [] : [{ flavour, version, module }];
}
