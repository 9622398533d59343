"""Keeps the protocol's two streams from the plugin's own code and from its children."""

import io
import os
import sys
from _thread import RLock  # type: ignore[attr-defined,unused-ignore]
from typing import Optional

UTF8_LOCALE = "C.UTF-8"


class Wire:
    """After this, standard output is standard error, and standard input is empty."""

    def __init__(self) -> None:
        self.input = os.dup(0)
        self._output = os.dup(1)
        self._lock = RLock()
        empty = os.open(os.devnull, os.O_RDONLY)
        os.dup2(empty, 0)
        os.close(empty)
        os.dup2(2, 1)
        # What was printed earlier is still in the buffer, and now goes to the log.
        sys.stdout.flush()
        log = io.FileIO(2, "w", closefd=False)
        sys.stdout = sys.stderr = io.TextIOWrapper(log, "utf-8", "backslashreplace", line_buffering=True)

    def write(self, line: str) -> None:
        rest = line.encode("ascii") + b"\n"
        with self._lock:
            try:
                while rest:
                    rest = rest[os.write(self._output, rest) :]
            except BrokenPipeError:
                raise SystemExit(0) from None


_wire: Optional[Wire] = None


def claim() -> Wire:
    global _wire
    _wire = _wire or Wire()
    return _wire


def claim_early() -> None:
    """In a plugin.py that is being run, protects the streams from its first import on. A test is left alone."""
    script = getattr(sys.modules.get("__main__"), "__file__", None) or ""
    if os.path.basename(script) == "plugin.py":
        _leave_ascii()
        claim()


def _leave_ascii() -> None:
    """Under LANG=C, Python 3.6 takes files and their names for ASCII, and only a new start changes that."""
    if sys.getfilesystemencoding() == "utf-8" or os.environ.get("LC_ALL") == UTF8_LOCALE:
        return
    with open("/proc/self/cmdline", "rb") as file:
        words = file.read().split(b"\0")[:-1]
    # What was printed before the import is dropped here, and printed again there.
    os.execve(sys.executable, words, dict(os.environ, LC_ALL=UTF8_LOCALE))
