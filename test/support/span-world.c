/* An MPI program for jobs over several sites. All ranks exchange data, and rank 0 says where each runs.
 *
 *   span-world [FILE]    with FILE, the ranks then sleep until it exists
 *
 * Rank 0 echoes a line of input if INPUT is set. The last rank exits with STATUS. Each writes the file rank-N.
 */
#include <mpi.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LINE 512
#define BLOCK 20000

static const char *variable(const char *name) { return getenv(name) ? getenv(name) : "-"; }

static const char *ancestry(void) {
  char path[64], name[64];
  for (int pid = getpid(); pid > 1;) {
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *stat = fopen(path, "r");
    if (!stat || fscanf(stat, "%*d (%63[^)]) %*c %d", name, &pid) != 2) break;
    fclose(stat);
    if (strcmp(name, "slurmstepd") == 0) return "allocated";
  }
  return "outside";
}

static int exchange(int rank, int size) {
  int *sent = malloc(sizeof(int) * BLOCK * size), *received = malloc(sizeof(int) * BLOCK * size), wrong = 0;
  for (int at = 0; at < BLOCK * size; at++) sent[at] = rank;
  MPI_Alltoall(sent, BLOCK, MPI_INT, received, BLOCK, MPI_INT, MPI_COMM_WORLD);
  for (int at = 0; at < BLOCK * size; at++) wrong += received[at] != at / BLOCK;
  return wrong;
}

int main(int argc, char **argv) {
  int rank, size;
  char host[64], folder[256], line[LINE];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (exchange(rank, size) != 0) MPI_Abort(MPI_COMM_WORLD, 99);

  if (rank == 0 && getenv("INPUT") && fgets(line, LINE, stdin)) printf("read %s", line);
  gethostname(host, sizeof host);
  snprintf(line, LINE, "%d/%d|%s|%s|%s|%s|%s|%s|%s", rank, size, host, getpwuid(getuid())->pw_name, ancestry(),
           getcwd(folder, sizeof folder), variable("DROVER_SUBJOB"), variable("WORD"),
           strstr(variable("LD_PRELOAD"), "finalize.so") ? "fixed" : "-");
  char *lines = malloc((size_t)LINE * size);
  MPI_Gather(line, LINE, MPI_CHAR, lines, LINE, MPI_CHAR, 0, MPI_COMM_WORLD);
  for (int other = 0; rank == 0 && other < size; other++) puts(lines + other * LINE);
  fflush(stdout);
  snprintf(line, LINE, "rank-%d", rank);
  fclose(fopen(line, "w"));

  while (argc > 1 && access(argv[1], F_OK) != 0) usleep(50000);
  if (exchange(rank, size) != 0) MPI_Abort(MPI_COMM_WORLD, 99);
  MPI_Finalize();
  return rank == size - 1 ? atoi(variable("STATUS")) : 0;
}
