"""typist.py first|echo|flood|pipe COMMAND...: runs a command as a person would, and prints one measurement.

first   seconds until it prints MARK on a terminal, or nothing if it has not within PATIENCE
echo    after MARK: seconds from each keystroke until it comes back
flood   after MARK: bytes a second on a terminal, until it exits
pipe    the same, through a pipe
"""

import os
import pty
import select
import signal
import subprocess
import sys
import time

MARK = b"@ready@"
PATIENCE = 5
LONGEST = 60
KEYSTROKES = 200


def read(fd, timeout=LONGEST):
    """Empty at the end; None if nothing comes in time."""
    if not select.select([fd], [], [], timeout)[0]:
        return None
    try:
        return os.read(fd, 1 << 20)
    except OSError:
        return b""


def until(fd, wanted, timeout=LONGEST):
    seen = b""
    while wanted not in seen:
        more = read(fd, timeout)
        if more is None:
            return False
        if not more:
            sys.exit("it has ended, after: " + seen.decode(errors="replace"))
        seen += more
    return True


def drain(fd):
    """Gives the number of bytes, and when the last came."""
    count, last = 0, time.perf_counter()
    while True:
        more = read(fd)
        if not more:
            return count, last
        count, last = count + len(more), time.perf_counter()


def echoes(fd):
    for _ in range(KEYSTROKES):
        time.sleep(0.01)
        typed = time.perf_counter()
        os.write(fd, b"~")
        if not until(fd, b"~"):
            sys.exit("a keystroke has not come back")
        yield time.perf_counter() - typed


def start(mode, command):
    """Gives the process, and the descriptor of its terminal or its output."""
    if mode == "pipe":
        output, inner = os.pipe()
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=inner)
        os.close(inner)
        return child.pid, output
    pid, terminal = pty.fork()
    if pid == 0:
        os.execvp(command[0], command)
    return pid, terminal


def main(mode, command):
    began = time.perf_counter()
    pid, fd = start(mode, command)
    if not until(fd, MARK, PATIENCE if mode == "first" else LONGEST):
        os.kill(pid, signal.SIGTERM)
        os.waitpid(pid, 0)
        return
    ready = time.perf_counter()
    results = list(echoes(fd)) if mode == "echo" else [ready - began]
    count, last = drain(fd)
    if os.waitpid(pid, 0)[1] != 0:
        sys.exit("it has failed")
    print(*([count / (last - ready), count] if mode in ("flood", "pipe") else results))


main(sys.argv[1], sys.argv[2:])
