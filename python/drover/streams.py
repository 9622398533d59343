"""Watches a socket, a pipe or a device. One that has ended is always readable, so its watch must end with it."""

import fcntl
import os
import select
import stat
import termios
from typing import Any, Callable

from .loop import Loop, Watch

_HUNG_UP = select.POLLHUP | 0x2000  # POLLRDHUP, which some builds of Python do not name


def watch_stream(loop: Loop, source: Any, handler: Callable[[Any], object]) -> Watch:
    descriptor = source if isinstance(source, int) else source.fileno()
    opened = os.fstat(descriptor)
    if stat.S_ISREG(opened.st_mode):
        raise ValueError("a regular file is always readable; use on_line or on_change")

    def is_open() -> bool:
        try:
            return os.path.samestat(opened, os.fstat(descriptor))
        except OSError:
            return False

    def wake() -> None:
        ended = _has_ended(descriptor)
        handler(source)
        if ended or not is_open():
            watch.cancel()

    watch = loop.on_readable(descriptor, wake)
    return watch


def _has_ended(descriptor: int) -> bool:
    """The other side has gone, and all that it sent has been read."""
    poller = select.poll()
    poller.register(descriptor, _HUNG_UP)
    if not any(flags & _HUNG_UP for _, flags in poller.poll(0)):
        return False
    try:
        return not any(fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)))
    except OSError:
        return True
