"""Has the kernel say when a path may have changed, even one that does not exist yet."""

import ctypes
import os
import struct
import sys
from typing import Callable, Iterable, Optional, Set

from .loop import Loop

_MODIFY_OR_ATTRIB = 0x002 | 0x004
_ENTRY_COMES_OR_GOES = 0x040 | 0x080 | 0x100 | 0x200
_SELF_GOES = 0x400 | 0x800
_HEADER = struct.Struct("iIII")

_libc = ctypes.CDLL(None, use_errno=True)


class Notifier:
    """`wake` is told whether the path itself was touched, as opposed to the folder that it is in."""

    def __init__(self, loop: Loop, path: str, wake: Callable[[bool], object]) -> None:
        self._path = path
        self._wake = wake
        self._marks: Set[int] = set()
        self._own_mark = -1
        self._descriptor: int = _libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self._reader = loop.on_readable(self._descriptor, self._read) if self._descriptor >= 0 else None
        if not self._reader:
            why = os.strerror(ctypes.get_errno())
            print(f"inotify: {why}; {path} is looked at only when Drover calls", file=sys.stderr)

    def aim(self, open_files: Iterable[int] = ()) -> None:
        """Call it before each look at the path, so that nothing falls between the two."""
        if not self._reader:
            return
        marks = set()
        folder: Optional[str] = None
        while folder != self._nearest_folder():
            folder = self._nearest_folder()
            marks = {self._mark(folder, _ENTRY_COMES_OR_GOES | _SELF_GOES)}
        self._own_mark = self._mark(self._path, _MODIFY_OR_ATTRIB | _ENTRY_COMES_OR_GOES | _SELF_GOES)
        marks.add(self._own_mark)
        marks.update(self._mark(f"/proc/self/fd/{file}", _MODIFY_OR_ATTRIB | _SELF_GOES) for file in open_files)
        for stale in self._marks - marks:
            _libc.inotify_rm_watch(self._descriptor, stale)
        self._marks = marks

    def close(self) -> None:
        if self._reader:
            self._reader.cancel()
            self._reader = None
            os.close(self._descriptor)

    def _nearest_folder(self) -> str:
        folder = os.path.dirname(self._path)
        while not os.path.isdir(folder):
            folder = os.path.dirname(folder)
        return folder

    def _mark(self, path: str, events: int) -> int:
        return int(_libc.inotify_add_watch(self._descriptor, os.fsencode(path), events))

    def _read(self) -> None:
        events = os.read(self._descriptor, 65536)
        touched = False
        offset = 0
        while offset < len(events):
            mark, _, _, name_length = _HEADER.unpack_from(events, offset)
            touched = touched or mark == self._own_mark
            offset += _HEADER.size + name_length
        self._wake(touched)
