// Two small C programs that some installations need. They are compiled on the spot, to fit the MPI that is there.

import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ask, findOnPath } from "./child.ts";
import { type Installation, toolOf } from "./installation.ts";
import type { Linkage } from "./program.ts";
import type { Setting } from "./request.ts";

const COMPILE_TIMEOUT_MS = 120_000;

const WORLD_PROBE = String.raw`
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (rank == 0) printf("drover-world %d\n", size);
  fflush(stdout);
  return MPI_Finalize();
}
`;

// In MPI_Finalize a rank closes its UCX endpoints, then blocks reading the launcher's barrier. A peer that is still
// closing waits for its answer for ever. So UCX is kept going during that read; nothing is skipped.
const FINALIZE_FIX = `
#define _GNU_SOURCE
#include <dlfcn.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/types.h>

#define MAX_WORKERS 256
static void *workers[MAX_WORKERS];
static int worker_count;
static __thread int is_closing;

/* An interpreter loads MPI privately, where RTLD_NEXT does not look. */
static void *ucx(const char *name) {
  return dlsym(dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD), name);
}

int ucp_worker_create(void *context, const void *params, void **worker) {
  signed char (*create)(void *, const void *, void **) = ucx("ucp_worker_create");
  int status = create(context, params, worker);
  if (status == 0 && worker_count < MAX_WORKERS) workers[worker_count++] = *worker;
  return status;
}

void ucp_worker_destroy(void *worker) {
  void (*destroy)(void *) = ucx("ucp_worker_destroy");
  int index;
  is_closing = 0;
  for (index = 0; index < worker_count; index++) {
    if (workers[index] == worker) workers[index--] = workers[--worker_count];
  }
  destroy(worker);
}

void *ucp_disconnect_nb(void *endpoint) {
  static void *(*disconnect)(void *);
  if (!disconnect) disconnect = ucx("ucp_disconnect_nb");
  is_closing = 1;
  return disconnect(endpoint);
}

ssize_t read(int fd, void *buffer, size_t size) {
  static ssize_t (*next)(int, void *, size_t);
  if (!next) next = dlsym(RTLD_NEXT, "read");
  if (is_closing && getenv("PMI_FD") && fd == atoi(getenv("PMI_FD"))) {
    unsigned (*progress)(void *) = ucx("ucp_worker_progress");
    struct pollfd launcher = {fd, POLLIN, 0};
    int index;
    while (poll(&launcher, 1, 1) <= 0) {
      for (index = 0; index < worker_count; index++) while (progress(workers[index])) {}
    }
  }
  return next(fd, buffer, size);
}
`;

/** A launcher that is not the MPI's own may not fit it. Nor does Hydra fit an MPICH that was built for PMIx. */
export function worldIsInDoubt({ flavour, launcher }: Installation, linkage: Linkage): boolean {
  if (launcher.kind !== flavour) return true;
  const wantsPmix = linkage.libraries.some((name) => name.startsWith("libpmix")) || /with-pmix/.test(launcher.details);
  return flavour === "mpich" && wantsPmix;
}

/** MPICH over UCX, before 4.2. */
export function hangsInFinalize({ flavour, launcher }: Installation, linkage: Linkage): boolean {
  if (flavour !== "mpich") return false;
  const usesUcx = linkage.libraries.includes("libucp.so.0") || launcher.details.includes("ch4:ucx");
  return usesUcx && (launcher.kind !== "mpich" || /^(3\.|4\.[01](?!\d))/.test(launcher.version));
}

/** Each gives the path of what it has built in `folder`, or undefined if there is no compiler that works. */
export function buildWorldProbe(installation: Installation, folder: string, setting: Setting) {
  return compile(toolOf(installation, "mpicc", setting), WORLD_PROBE, join(folder, "world"), [], setting);
}

export function buildFinalizeFix(folder: string, setting: Setting) {
  const compiler = findOnPath("cc", setting) ?? findOnPath("gcc", setting);
  return compile(compiler, FINALIZE_FIX, join(folder, "finalize.so"), ["-shared", "-fPIC", "-ldl"], setting);
}

async function compile(
  compiler: string | undefined,
  source: string,
  output: string,
  flags: readonly string[],
  setting: Setting,
): Promise<string | undefined> {
  if (compiler === undefined) return undefined;
  const sourceFile = `${output}.c`;
  writeFileSync(sourceFile, source);
  const { status } = await ask([compiler, "-o", output, sourceFile, ...flags], setting, {
    timeoutMs: COMPILE_TIMEOUT_MS,
  });
  rmSync(sourceFile);
  return status === 0 ? output : undefined;
}
