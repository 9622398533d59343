"""Runs a command on a terminal of its own: ROWS COLUMNS COMMAND...

Standard input is typed, and standard output is the screen. File 3 takes the orders "size ROWS COLUMNS" and "close".
Standard error gets the command's pid, and in the end its status and whether the terminal's mode is as it was.
"""

import contextlib
import fcntl
import os
import select
import struct
import sys
import termios

KEYS, ORDERS = 0, 3
screen, terminal = os.openpty()


def resize(rows: str, columns: str) -> None:
    fcntl.ioctl(screen, termios.TIOCSWINSZ, struct.pack("HHHH", int(rows), int(columns), 0, 0))


def relay() -> bool:
    """Until the command ends. False if the terminal was closed first."""
    while True:
        for ready in select.select([screen, KEYS, ORDERS], [], [])[0]:
            data = b""
            # Linux ends a terminal's output with an error.
            with contextlib.suppress(OSError):
                data = os.read(ready, 65536)
            if ready == screen and data:
                sys.stdout.buffer.write(data)
                sys.stdout.flush()
            elif ready == screen:
                return True
            elif ready == KEYS and data:
                os.write(screen, data)
            elif data.startswith(b"size"):
                resize(*data.decode().split()[-2:])
            else:
                os.close(screen)
                return False


resize(sys.argv[1], sys.argv[2])
mode = termios.tcgetattr(screen)
pid = os.fork()
if pid == 0:
    os.setsid()
    fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
    for stream in range(3):
        os.dup2(terminal, stream)
    os.close(ORDERS)
    os.execvp(sys.argv[3], sys.argv[3:])

os.close(terminal)
print(pid, file=sys.stderr, flush=True)
is_restored = relay() and termios.tcgetattr(screen) == mode
status = os.waitpid(pid, 0)[1]
code = os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)
print(code, is_restored, file=sys.stderr)
