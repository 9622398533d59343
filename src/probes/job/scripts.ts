// What a probe's job runs at the site. Both scripts are constant, and serve Drover's launcher and mpi-start alike.
// They tell how far they have come in lines that begin with `drover-probe`, which transcript.ts reads.

/** It exits with 0 whatever it finds: the transcript is the result. */
export const JOB_SCRIPT = String.raw`#!/bin/sh
launcher=$1 seconds=$2
export DROVER_PROBE_RANKS="$3" DROVER_PROBE_RANKS_A_HOST="$4" DROVER_PROBE_FLAVOURS="$5"
shift 5
exec 2>&1
top=$PWD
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

for flavour; do
  note flavour "$flavour"
  folder=$top/$flavour report=$top/$flavour.json
  mkdir "$folder" && cp "$top/probe.c" "$folder" && cd "$folder" || { note status 1; continue; }
  (
    export I2G_MPI_TYPE="$flavour" I2G_MPI_APPLICATION="$folder/probe" I2G_MPI_APPLICATION_ARGS="1 ."
    export I2G_MPI_PRE_RUN_HOOK="$top/hooks.sh" I2G_MPI_POST_RUN_HOOK="$top/hooks.sh"
    export DROVER_PROBE_LAUNCHER="$launcher" DROVER_PROBE_FOLDER="$folder" DROVER_MPI_REPORT="$report"
    limited "$start"
  )
  note status $?
  cd /
  [ "$launcher" = drover ] && [ -s "$report" ] || continue
  note report "$(tr -d '\n' <"$report")"
  # A copy that could not be collected is left for its owner, who does not want this one.
  if grep -q "cannot collect" "$report"; then
    limited "$start" -t "$flavour" -pnode -x MPI_START_SHARED_FS=1 -- \
      /bin/sh -c 'rm -rf "$1"; rmdir "$2"; true' sh "$folder" "$top" >/dev/null 2>&1
  fi
done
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
    [ -s "rank-$rank" ] || copy_from_node "$1" "$DROVER_PROBE_FOLDER/rank-$rank" "$DROVER_PROBE_FOLDER" 2>/dev/null
  done
  return 0
}

post_run_hook() {
  local file
  probe_note ran
  cd "$DROVER_PROBE_FOLDER" || return 0
  # Drover's launcher has collected by now. mpi-start leaves that to the hook.
  if [ "$DROVER_PROBE_LAUNCHER" != drover ] && declare -F copy_from_node >/dev/null; then
    mpi_start_foreach_host probe_fetch
  fi
  for file in rank-*; do
    [ ! -s "$file" ] || probe_note collected "$(head -n 1 "$file")"
  done
  return 0
}
`;
