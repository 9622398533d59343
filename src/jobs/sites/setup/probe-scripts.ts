// The scripts that look around at a site. They are POSIX sh, and change nothing.

/** What a command that is run over ssh finds: no profile has been read. */
export const MACHINE = `
say system "$(uname -s)"
say processor "$(uname -m)"
say user "$(id -un)"
say uid "$(id -u)"
say home "$HOME"
say libc "$(getconf GNU_LIBC_VERSION 2>/dev/null || ldd --version 2>&1 | sed 1q)"
for program in sbatch qsub; do say "$program" "$(command -v "$program")"; done
env | grep -E '^(SLURM|PBS)_' | say_each variable
`;

/** What the user finds after logging in. */
export const SURROUNDINGS = String.raw`
exec </dev/null
export LC_ALL=C
me=$(id -un)
ask() { if has timeout; then timeout 20 "$@"; else "$@"; fi; }
say surroundings yes
for program in sbatch qsub; do say "$program" "$(command -v "$program")"; done
env | grep -E '^(SLURM_CONF|SLURM_CONF_SERVER|PBS_CONF_FILE|PBS_SERVER|PBS_DEFAULT|PBS_EXEC)=' | say_each variable
env | grep -E '^(SBATCH_ACCOUNT|SBATCH_QOS|SLURM_ACCOUNT)=' | say_each variable

if has sbatch; then
  say version "$(ask sbatch --version 2>/dev/null)"
  ask sinfo -h -o '%P|%a|%l|%D' 2>&1 | say_each partition
  say cluster "$(ask scontrol show config 2>/dev/null | sed -n 's/^ClusterName *= *//p')"
  ask sacctmgr -nP show associations "user=$me" format=cluster,account,qos 2>/dev/null | say_each association
  ask sacctmgr -nP show user "$me" format=defaultaccount 2>/dev/null | say_each default_account
elif has qsub; then
  has pbsnodes && say pbs yes
  say version "$(ask qstat --version 2>&1 | sed 1q)"
  ask qstat -Q 2>/dev/null | sed 1,2d | say_each queue
fi

for launcher in mpirun mpiexec mpirun.openmpi mpiexec.mpich; do
  has "$launcher" && say launcher "$(ask "$launcher" --version 2>&1 | sed 3q | tr '\n' ' ')"
done

for folder in "$SCRATCH" "$WORK" "/scratch/$me" "/scratch/users/$me" "/work/$me" "$HOME"; do
  if [ -d "$folder" ] && [ -w "$folder" ] && [ -n "$(find "$folder/." -prune -user "$me" 2>/dev/null)" ]; then
    kind=$(ask stat -f -c %T "$folder" 2>/dev/null)
    free=$(ask df -Pk "$folder" 2>/dev/null | awk 'NR == 2 { print $4 }')
    say folder "$kind|$free|$folder"
  fi
done
`;

/** Each kind of shell takes `-l` alone and commands on its input, and passes an exported variable on. */
export const IN_A_LOGIN_SHELL = String.raw`
DROVER_PROBE="$helpers
$script"
export DROVER_PROBE
[ -n "$SHELL" ] || SHELL=/bin/sh
echo "exec /bin/sh -c 'eval \"\$DROVER_PROBE\"'" | "$SHELL" -l
`;

/** `module` is a function or an alias of the login shell, and lists on standard error. Some sites give it to bash alone. */
export const MODULES = String.raw`
[ -n "$SHELL" ] || SHELL=/bin/sh
listed_by() {
  printf '%s\n' "echo; echo listed-$mark" 'module -t avail' "echo done-$mark" | "$1" -l 2>&1 |
    sed -n "/^listed-$mark/,/^done-$mark/p" | grep -iE 'mpi|mvapich|mpt'
}
{ listed_by "$SHELL" || case $SHELL in */bash) ;; *) listed_by bash ;; esac; } | say_each module
`;
