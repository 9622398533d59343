"""Runs a command on a terminal of its own, and types an answer at each prompt: ANSWER... -- COMMAND..."""

import contextlib
import os
import pty
import re
import sys

split = sys.argv.index("--")
answers, command = sys.argv[1:split], sys.argv[split + 1 :]
pid, terminal = pty.fork()
if pid == 0:
    os.execvp(command[0], command)

CTRL_C = "\x03"
unanswered = b""
# Linux ends a terminal's output with an error.
with contextlib.suppress(OSError):
    for shown in iter(lambda: os.read(terminal, 4096), b""):
        sys.stdout.buffer.write(shown)
        unanswered += shown
        if re.search(rb"password.*: $", unanswered, re.IGNORECASE):
            unanswered = b""
            os.write(terminal, (answers.pop(0) + "\n" if answers else CTRL_C).encode())
status = os.waitpid(pid, 0)[1]
sys.exit(os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status))
