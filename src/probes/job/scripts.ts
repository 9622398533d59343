// What a probe's job runs at the site. Both scripts are constant, and serve Drover's launcher and mpi-start alike.
// They tell how far they have come in lines that begin with `drover-probe`, which transcript.ts reads.

/** It exits with 0 whatever it finds: the transcript is the result. */
export const JOB_SCRIPT = String.raw`#!/bin/sh
launcher=$1 seconds=$2
export DROVER_PROBE_RANKS="$3" DROVER_PROBE_RANKS_A_HOST="$4" DROVER_PROBE_FLAVOURS="$5"
shift 5
exec 2>&1
top=$(pwd -P)
note() { printf '\ndrover-probe %s\n' "$*"; }

if [ "$launcher" = drover ]; then
  start=$I2G_MPI_START
else
  # The runner has put its own stand-in for mpi-start first on the PATH.
  [ -z "$DROVER_ATTEMPT_DIR" ] || PATH=${"$"}{PATH#"$DROVER_ATTEMPT_DIR/bin:"}
  unset I2G_MPI_START
  start=$launcher
  if [ "$launcher" = site ]; then
    start=$DROVER_SITE_MPI_START
    [ -n "$start" ] || start=$(command -v mpi-start)
    [ -n "$start" ] || start=$(bash -lc 'printf "\n%s\n" "$I2G_MPI_START"' 2>/dev/null | tail -n 1)
  fi
  command -v "$start" >/dev/null || { note no-launcher "$start"; exit 0; }
  export I2G_MPI_START="$start" I2G_MPI_PER_NODE="$DROVER_PROBE_RANKS_A_HOST"
fi

limited() {
  if timeout --foreground 10 true 2>/dev/null; then timeout --foreground -k 30 "$seconds" "$@"; else "$@"; fi
}

# A launcher leaves its copy on the other node if collecting fails, and no step starts once the job is cancelled.
# So one waits there from the start, and removes the copies when its input ends or it is told to stop.
if [ -n "$SLURMD_NODENAME" ] && [ "$top" != "$(cd "$DROVER_ATTEMPT_DIR/work" && pwd -P)" ] && mkfifo alive; then
  SLURM_OVERLAP=1 srun --quiet --nodes=1 --ntasks=1 --ntasks-per-node=1 --exclude="$SLURMD_NODENAME" \
    --mem=0 --immediate=30 --mpi=none --chdir=/ /bin/sh -c \
    'trap : TERM; read -r _; trap "" TERM; top=$1; shift; cd "$top" && rm -rf -- "$@" && rmdir "$top"' \
    sh "$top" "$@" <alive >/dev/null 2>&1 &
  exec 9>alive
fi

for flavour; do
  note flavour "$flavour"
  folder=$top/$flavour report=$top/$flavour.json
  mkdir "$folder" && cp "$top/probe.c" "$folder" && cd "$folder" || { note status 1; continue; }
  (
    exec 9>&-
    export I2G_MPI_TYPE="$flavour" I2G_MPI_APPLICATION=./probe I2G_MPI_APPLICATION_ARGS="1 ."
    export I2G_MPI_PRE_RUN_HOOK="$top/hooks.sh" I2G_MPI_POST_RUN_HOOK="$top/hooks.sh"
    export DROVER_MPI_REPORT="$report"
    limited "$start"
  )
  note status $?
  [ ! -s "$report" ] || note report "$(tr -d '\n' <"$report")"
done
exec 9>&-
wait
exit 0
`;

export const HOOKS = String.raw`probe_note() { printf '\ndrover-probe %s\n' "$*"; }

pre_run_hook() {
  local compiler=$MPI_MPICC
  probe_note scheduler "$MPI_START_SCHEDULER"
  probe_note compiler "$compiler"
  if [ -z "$compiler" ]; then
    [ "$DROVER_PROBE_FLAVOURS" = required ] || return 1
    compiler=mpicc
  fi
  $compiler $MPI_MPICC_OPTS -o probe probe.c || return 1
  [ -x probe ] || { echo "$compiler has made no program"; return 1; }
  probe_note compiled
  # A whole machine may come with all its slots.
  if [ "$MPI_START_NSLOTS" -gt "$DROVER_PROBE_RANKS" ] 2>/dev/null; then
    export I2G_MPI_PER_NODE=$DROVER_PROBE_RANKS_A_HOST
  fi
  return 0
}

probe_fetch() {
  local rank
  for ((rank = 0; rank < DROVER_PROBE_RANKS; rank++)); do
    [ -s "rank-$rank" ] || copy_from_node "$1" "rank-$rank" . 2>/dev/null
  done
  return 0
}

post_run_hook() {
  local file
  probe_note ran
  # Drover's launcher has collected by now. mpi-start leaves that to the hook.
  if [ -n "$chosenDistrMethod" ]; then
    case $I2G_MPI_FILE_DIST in
      mpi_mt | mpiexec) probe_note one-way ;;
      # Read anew, since its hook for tracing has replaced copy_from_node.
      *) (. "$chosenDistrMethod" && mpi_start_foreach_host probe_fetch) ;;
    esac
  fi
  for file in rank-*; do
    [ ! -s "$file" ] || probe_note collected "$(head -n 1 "$file")"
  done
  return 0
}
`;
