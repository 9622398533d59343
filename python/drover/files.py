"""Follows a log across rotation, and watches a path for changes."""

import os
import stat
from typing import Callable, List, Optional, Tuple

from .inotify import Notifier
from .loop import Handler, Loop, Watch

MAX_LINE = 65536
SETTLE_SECONDS = 0.05
_CHUNK = 1 << 18
_REMEMBERED_BYTES = 64


def follow(loop: Loop, path: str, handler: Callable[[str], object], from_start: bool) -> Watch:
    return _Follower(loop, os.path.abspath(path), handler, from_start).watch


def watch_changes(loop: Loop, path: str, handler: Handler) -> Watch:
    return _ChangeWatcher(loop, os.path.abspath(path), handler).watch


def _status(path: str) -> Optional[os.stat_result]:
    try:
        return os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


class _Log:
    """One open file, and the place in it."""

    def __init__(self, path: str, from_start: bool) -> None:
        self.descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        status = os.fstat(self.descriptor)
        if not stat.S_ISREG(status.st_mode):
            os.close(self.descriptor)
            raise ValueError(f"{path} is not a regular file; for a pipe or a device, use on_readable")
        self._offset = 0 if from_start else status.st_size
        self._tail = self._read_tail()
        self.partial = b""

    def read(self) -> Optional[List[bytes]]:
        """The next whole lines, or None at the end."""
        # A file that was truncated may have grown past the old place already, so its size proves nothing.
        if self._read_tail() != self._tail:
            self._offset, self._tail, self.partial = 0, b"", b""
        chunk = os.pread(self.descriptor, _CHUNK, self._offset)
        if not chunk:
            return None
        self._offset += len(chunk)
        self._tail = (self._tail + chunk[-_REMEMBERED_BYTES:])[-_REMEMBERED_BYTES:]
        *lines, self.partial = (line[:MAX_LINE] for line in (self.partial + chunk).split(b"\n"))
        return lines

    def _read_tail(self) -> bytes:
        length = min(self._offset, _REMEMBERED_BYTES)
        return os.pread(self.descriptor, length, self._offset - length)


class _Follower:
    def __init__(self, loop: Loop, path: str, handler: Callable[[str], object], from_start: bool) -> None:
        self._loop = loop
        self._path = path
        self._handler = handler
        self._log = _Log(path, from_start) if _status(path) else None
        self._notifier = Notifier(loop, path, lambda _touched: self._look())
        self._catching_up = loop.on_catch_up(self._look)
        self._next_look = loop.after(0, self._look)
        self.watch = Watch(self._close)

    def _look(self) -> None:
        self._notifier.aim([self._log.descriptor] if self._log else [])
        # Asked before the last read, so that nothing is written to the old file after it.
        finished = self._is_finished()
        lines = self._log.read() if self._log else None
        if lines is None and not finished:
            return
        if lines is None:
            lines = [self._log.partial] if self._log and self._log.partial else []
            self._reopen()
        # One piece at a time, so that a busy log does not keep Drover waiting.
        self._next_look.cancel()
        self._next_look = self._loop.after(0, self._look)
        for line in lines:
            if self.watch.active:
                self._handler(line.rstrip(b"\r").decode("utf-8", "replace"))

    def _is_finished(self) -> bool:
        """A writer goes on with the renamed file until it is told. The first byte in the new one shows that it was."""
        named = _status(self._path)
        if not self._log:
            return named is not None
        try:
            held = os.fstat(self._log.descriptor)
        except OSError:
            # On NFS, a file that another machine removed is stale.
            self._drop_log()
            return True
        if named is not None and os.path.samestat(named, held):
            return False
        return held.st_nlink == 0 or (named is not None and named.st_size > 0)

    def _reopen(self) -> None:
        self._drop_log()
        try:
            self._log = _Log(self._path, from_start=True)
        except FileNotFoundError:
            return

    def _drop_log(self) -> None:
        if self._log:
            os.close(self._log.descriptor)
        self._log = None

    def _close(self) -> None:
        self._next_look.cancel()
        self._catching_up.cancel()
        self._notifier.close()
        self._drop_log()


class _ChangeWatcher:
    def __init__(self, loop: Loop, path: str, handler: Handler) -> None:
        self._loop = loop
        self._path = path
        self._handler = handler
        self._seen = self._signature()
        self._touched = False
        self._settling: Optional[Watch] = None
        self._notifier = Notifier(loop, path, self._wake)
        self._notifier.aim()
        self._catching_up = loop.on_catch_up(self._look)
        self.watch = Watch(self._close)

    def _wake(self, touched: bool) -> None:
        """Saving a file takes several steps. The handler is spared those between."""
        self._touched = self._touched or touched
        if not (self._settling and self._settling.active):
            self._settling = self._loop.after(SETTLE_SECONDS, self._look)

    def _look(self) -> None:
        self._notifier.aim()
        before, self._seen = self._seen, self._signature()
        touched, self._touched = self._touched, False
        if self._seen != before or (touched and self._seen is not None):
            self._handler()

    def _signature(self) -> Optional[Tuple[int, ...]]:
        status = _status(self._path)
        return None if status is None else (status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns)

    def _close(self) -> None:
        if self._settling:
            self._settling.cancel()
        self._catching_up.cancel()
        self._notifier.close()
