// The MPI program that probes compile at a site, and the reader of what it prints.
//
// Usage: PROGRAM [SECONDS [FOLDER]]. Each of its two measurements takes at most about SECONDS (default 1). With a
// FOLDER, each rank leaves a file `rank-N` there. It exits with 1 if any data arrived other than it was sent.

import { oneLine } from "../../base/text.ts";

export const PROGRAM_SOURCE = String.raw`#define _POSIX_C_SOURCE 200112L
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { NAME_BYTES = 256, MOST_WORDS = 1 << 18, FEWEST_TRIPS = 3, MOST_TRIPS = 1000 };
enum { EXCHANGE, GO_ON, STOP, RELEASE };

static int rank, size, wrong;
static unsigned sent[MOST_WORDS], received[MOST_WORDS];

static unsigned word(int sender, int seed, int index) {
  return (unsigned)(index + 1) * 2654435761u + (unsigned)sender * 40503u + (unsigned)seed * 97u;
}

static void fill(int seed, int words) {
  int index;
  for (index = 0; index < words; index++) sent[index] = word(rank, seed, index);
}

static void check(int sender, int seed, int words) {
  int index;
  for (index = 0; index < words; index++) wrong += received[index] != word(sender, seed, index);
}

/* Between every two ranks, in sizes that take the eager and the rendezvous protocols; then a collective. */
static void exchange(void) {
  int words, step, sum;
  for (words = 1; words <= MOST_WORDS; words *= 512) {
    for (step = 1; step < size; step++) {
      int from = (rank + size - step) % size;
      fill(step, words);
      MPI_Sendrecv(sent, words, MPI_UNSIGNED, (rank + step) % size, EXCHANGE, received, words, MPI_UNSIGNED, from,
                   EXCHANGE, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      check(from, step, words);
    }
  }
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  wrong += sum != size * (size - 1) / 2;
}

static int ascending(const void *one, const void *other) {
  return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

/* The median time of one way, in seconds. */
static double ping(int peer, int words, int most_trips, double seconds) {
  double times[MOST_TRIPS], end = MPI_Wtime() + seconds;
  int trips;
  for (trips = 0; trips < most_trips && (trips < FEWEST_TRIPS || MPI_Wtime() < end); trips++) {
    double start;
    fill(trips, words);
    start = MPI_Wtime();
    MPI_Send(sent, words, MPI_UNSIGNED, peer, GO_ON, MPI_COMM_WORLD);
    MPI_Recv(received, words, MPI_UNSIGNED, peer, GO_ON, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    times[trips] = (MPI_Wtime() - start) / 2;
    check(rank, trips, words);
  }
  MPI_Send(sent, 0, MPI_UNSIGNED, peer, STOP, MPI_COMM_WORLD);
  qsort(times, trips, sizeof *times, ascending);
  return times[trips / 2] > MPI_Wtick() ? times[trips / 2] : MPI_Wtick();
}

static void pong(int words) {
  for (;;) {
    MPI_Status status;
    MPI_Recv(received, words, MPI_UNSIGNED, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    if (status.MPI_TAG == STOP) return;
    MPI_Send(received, words, MPI_UNSIGNED, 0, GO_ON, MPI_COMM_WORLD);
  }
}

/* A rank that spun in MPI_Recv would take the CPU from those that measure. */
static void rest(void) {
  struct timespec pause = {0, 5000000};
  int is_released = 0;
  while (!is_released) {
    nanosleep(&pause, NULL);
    MPI_Iprobe(0, RELEASE, MPI_COMM_WORLD, &is_released, MPI_STATUS_IGNORE);
  }
  MPI_Recv(received, 0, MPI_UNSIGNED, 0, RELEASE, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Between rank 0 and the first rank on another host. */
static void measure(const char *hosts, double seconds) {
  int peer = 1, other;
  while (peer < size && strcmp(hosts + peer * NAME_BYTES, hosts) == 0) peer++;
  if (peer == size) return;
  if (rank == 0) {
    printf("drover-probe latency-us %.3f\n", ping(peer, 1, MOST_TRIPS, seconds) * 1e6);
    printf("drover-probe bytes-a-second %.0f\n", sizeof sent / ping(peer, MOST_WORDS, 50, seconds));
    for (other = 1; other < size; other++) {
      if (other != peer) MPI_Send(sent, 0, MPI_UNSIGNED, other, RELEASE, MPI_COMM_WORLD);
    }
  } else if (rank == peer) {
    pong(1);
    pong(MOST_WORDS);
  } else {
    rest();
  }
}

static void describe(const char *hosts) {
  int other;
#if MPI_VERSION >= 3
  static char library[MPI_MAX_LIBRARY_VERSION_STRING];
  int length;
  MPI_Get_library_version(library, &length);
  printf("drover-probe library %.*s\n", (int)strcspn(library, ",\n"), library);
#elif defined(OPEN_MPI)
  printf("drover-probe library Open MPI\n");
#elif defined(MPICH2) || defined(MPICH_NAME)
  printf("drover-probe library MPICH\n");
#endif
  printf("drover-probe world");
  for (other = 0; other < size; other++) printf(" %s", hosts + other * NAME_BYTES);
  printf("\n");
}

static void leave_result(const char *folder, const char *host) {
  char path[4200];
  FILE *file;
  snprintf(path, sizeof path, "%s/rank-%d", folder, rank);
  file = fopen(path, "w");
  if (file == NULL || fprintf(file, "%d %s\n", rank, host) < 0 || fclose(file) != 0) perror(path);
}

int main(int argc, char **argv) {
  char host[NAME_BYTES] = "", *hosts;
  int all_wrong;
  setvbuf(stdout, NULL, _IOFBF, BUFSIZ);
  gethostname(host, sizeof host - 1);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  hosts = calloc(size, NAME_BYTES);
  if (hosts == NULL) MPI_Abort(MPI_COMM_WORLD, 2);
  MPI_Allgather(host, NAME_BYTES, MPI_CHAR, hosts, NAME_BYTES, MPI_CHAR, MPI_COMM_WORLD);
  if (rank == 0) describe(hosts);
  fflush(stdout);
  exchange();
  measure(hosts, argc > 1 ? atof(argv[1]) : 1);
  if (argc > 2) leave_result(argv[2], host);
  MPI_Allreduce(&wrong, &all_wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("drover-probe wrong-words %d\n", all_wrong);
  fflush(stdout);
  free(hosts);
  MPI_Finalize();
  return wrong != 0 || all_wrong != 0;
}
`;

export interface ProgramReport {
  /** The host of each rank, for each world. A launcher that does not fit the library starts several. */
  readonly worlds: readonly (readonly string[])[];
  /** As it names itself, such as `Open MPI v4.1.4`. */
  readonly library: string | undefined;
  /** How many words arrived other than they were sent. Undefined if the program did not get to its end. */
  readonly wrongWords: number | undefined;
  /** One way between two hosts, for 4 bytes and for 1 MiB. Undefined if all ranks were on one. */
  readonly latencyUs: number | undefined;
  readonly bandwidthBytesPerSecond: number | undefined;
}

/** What follows each `drover-probe NAME`. A launcher may put its own words before that. */
export function notesIn(output: string, name: string): string[] {
  return Array.from(output.matchAll(new RegExp(`drover-probe ${name}(?: (.*))?$`, "gm")), ([, rest = ""]) =>
    rest.trim(),
  );
}

export function readProgramOutput(output: string): ProgramReport {
  const figure = (name: string): number | undefined => {
    const [text] = notesIn(output, name);
    return text !== undefined && /^-?\d{1,15}(\.\d+)?$/.test(text) ? Math.abs(Number(text)) : undefined;
  };
  const [library] = notesIn(output, "library");
  return {
    worlds: notesIn(output, "world").map((hosts) => hosts.split(/\s+/).map((host) => oneLine(host, 128))),
    library: library === undefined ? undefined : oneLine(library, 100),
    wrongWords: figure("wrong-words"),
    latencyUs: figure("latency-us"),
    bandwidthBytesPerSecond: figure("bytes-a-second"),
  };
}
