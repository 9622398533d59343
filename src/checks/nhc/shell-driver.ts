// The Bash that stands in for NHC's driver: the functions and variables that a site's checks are written against.

// A template literal would take Bash's ${...} for its own, so these scripts write @{...}.
const bash = (script: TemplateStringsArray): string => script.raw.join("").replaceAll("@{", "${");

/** Descriptor 9 carries the verdict, so that a `die` in a subshell counts too. */
export const DRIVER = bash`
exec 9>&1 1>&2 </dev/null
export PATH=/sbin:/usr/sbin:/bin:/usr/bin SHELL=/bin/bash NAME=nhc
NHC_PID=$$ NHC_FD_OUT=1 NHC_FD_ERR=2 FAIL_CNT=0 DEBUG=0 VERBOSE=0 SILENT=0 MARK_OFFLINE=0

die() { shift; local IFS=' '; printf 'die %s\n' "$*" >&9; exit 1; }
drover_unknown() { printf 'unknown %s\n' "$1" >&9; exit 3; }
log() { printf '%s\n' "$*"; }
oecho() { log "$@"; }
eecho() { log "$@"; }
for drover_name in dbg vlog vecho syslog syslog_flush kill_watchdog; do eval "$drover_name() { :; }"; done
command_not_found_handle() { log "$1 is no program, and no script in $INCDIR defines it" >&2; return 127; }

mcheck_glob() { [[ $1 == $2 ]]; }
mcheck_regexp() { [[ $1 =~ $2 ]]; }
mcheck() {
  case $2 in
    '!'*) ! mcheck "$1" "@{2#?}" ;;
    /*/) mcheck_regexp "$1" "@{2:1:-1}" ;;
    '{'*'}') drover_unknown "the range $2 needs NHC's common.nhc in $INCDIR" ;;
    *) mcheck_glob "$1" "$2" ;;
  esac
}

drover_builtin() {
  local said status
  said=$(
    export NHC_AUTH_USERS MAX_SYS_UID MCELOG_MAX_CORRECTED_RATE MCELOG_MAX_UNCORRECTED_RATE
    printf '%s\0' "$@" | "@{drover_program[@]}" check --nhc-call 2>/dev/null
  )
  status=$?
  said=@{said%%$'\n'*}
  said=@{said% | *}
  case $status:$said in
    0:OK* | 1:WARNING*) return 0 ;;
    2:CRITICAL*) die 1 "@{said#*: }" ;;
    3:UNKNOWN*) drover_unknown "@{said#*: }" ;;
    *) drover_unknown "$1 needs @{drover_program[*]}, which user $EUID could not run" ;;
  esac
}

drover_hardware() {
  if declare -F nhc_hw_gather_data >/dev/null; then nhc_hw_gather_data; return; fi
  HW_SOCKETS=$1 HW_CORES=$2 HW_THREADS=$3
  local label amount
  while read -r label amount _; do
    case $label in
      MemTotal:) HW_RAM_TOTAL=$amount ;;
      SwapTotal:) HW_SWAP_TOTAL=$amount ;;
    esac
  done </proc/meminfo
}

drover_vet() {
  [[ -r $1 ]] || drover_unknown "user $EUID may not read $1; see agent.commands"
  [[ $EUID != 0 || -O $1 ]] || drover_unknown "$1 was not run: it is not owned by root"
}

for drover_file in /etc/default/nhc /etc/sysconfig/nhc; do
  if [[ -f $drover_file ]]; then drover_vet "$drover_file"; . "$drover_file"; break; fi
done
: "@{CONFDIR:=/etc/nhc}" "@{INCDIR:=$CONFDIR/scripts}"
`;

/** NHC's own functions are used where they are still installed, but for those that restart, mount or kill. */
export const LOAD_SCRIPTS = bash`
export CONFDIR INCDIR
for drover_file in "@{INCDIR%/*}" "$INCDIR"; do
  [[ ! -d $drover_file || -x $drover_file ]] || drover_unknown "user $EUID may not enter $drover_file; see agent.commands"
done
drover_files=("$INCDIR"/*.nhc)
set -f
for drover_file in "@{drover_files[@]}"; do
  if [[ -e $drover_file ]]; then drover_vet "$drover_file"; . "$drover_file"; fi
done
for drover_name in "@{drover_builtins[@]}"; do
  case $drover_name in
    check_ps_* | check_fs_mount* | check_net_socket | check_cmd_status) ;;
    *) declare -F "$drover_name" >/dev/null && continue ;;
  esac
  eval "$drover_name() { drover_builtin $drover_name \"\$@\"; }"
done
`;
