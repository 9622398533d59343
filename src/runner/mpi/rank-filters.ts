// Shell code that puts a filter between a rank and its launcher, on both output streams.

// Open MPI 4 tags in a buffer of twice the size that it reads, and drops what does not fit: most of many short lines.
export const HIDE_NEWLINES = throughFilter("stdbuf", String.raw`-o0 tr '\n' '\377'`);

export const TAG_WITH_RANK = throughPerl(
  String.raw`while (sysread STDIN, $_, 2000) { tr/\n/\xff/; print "\xfe$ARGV[0]\xfe$_" }`,
  `"\${PMIX_RANK-\${PMI_RANK-\${SLURM_PROCID-0}}}"`,
);

/** The fifth column of the kernel's table has a socket's unsent bytes, and the tenth its inode. */
const AWAIT_DAEMON = `
sub is_behind {
  opendir my $files, "/proc/$ARGV[0]/fd" or return 0;
  my %is_daemons = map { (scalar readlink "/proc/$ARGV[0]/fd/$_", 1) } readdir $files;
  for my $name ("tcp", "tcp6") {
    open my $table, "<", "/proc/net/$name" or next;
    while (<$table>) {
      my @column = split;
      return 1 if $is_daemons{"socket:[$column[9]]"} && hex(substr $column[4], 0, 8) >= 16384;
    }
  }
  return 0;
}
while (my $count = sysread STDIN, $bytes, 65536) {
  print $bytes;
  next if ($passed += $count) < 1 << 20;
  $passed = 0;
  for (my $pause = 0.002; is_behind(); $pause *= 1.5) { select undef, undef, undef, $pause < 0.5 ? $pause : 0.5 }
}`;

/**
 * Open MPI's daemon reads its ranks whether or not mpiexec takes their output, and keeps that in memory. So after each
 * MiB this waits until the daemon's connections have sent what they hold. A child of mpiexec itself needs none.
 */
export const KEEP_PACE_WITH_DAEMON = `case $(cat "/proc/$PPID/comm" 2>/dev/null) in orted | prted) ${throughPerl(AWAIT_DAEMON, '"$PPID"')};; esac; `;

/** Its `print` finishes a write that a stop has cut short, which `syswrite` would not. */
function throughPerl(program: string, argument: string): string {
  return throughFilter("perl", `-C0 -e '$| = 1; ${program.replace(/\n */g, " ")}' ${argument}`);
}

/**
 * The program stays the process that the launcher has started, and has no child that it does not know.
 * A launcher signals a rank's whole group, so the filters ignore that, and end with their input.
 */
function throughFilter(tool: string, words: string): string {
  return (
    `if command -v ${tool} >/dev/null && drover_pipes=$(mktemp -d 2>/dev/null || mktemp -d -p /tmp); then ` +
    'mkfifo "$drover_pipes/1" "$drover_pipes/2"; (trap "" HUP INT QUIT TERM USR1 USR2; export LC_ALL=C; ' +
    `for drover_fd in 1 2; do ${tool} ${words} <"$drover_pipes/$drover_fd" >&"$drover_fd" & done); ` +
    'exec >"$drover_pipes/1" 2>"$drover_pipes/2"; rm -r "$drover_pipes"; fi; '
  );
}
