"""The SDK's exceptions, and how any exception is worded for an administrator."""

import os
import sys
from typing import Iterable, Optional

MAX_REASON = 1000


class Failure(Exception):
    """Raise it to fail a call with these words alone, and no traceback."""


class DeclarationError(Failure):
    """A plugin's class is wrong, or it publishes what it did not declare."""


class CommandError(Failure):
    """A command failed. `status` is None if it did not start, or did not end by itself."""

    def __init__(self, reason: str, status: Optional[int] = None) -> None:
        super().__init__(reason)
        self.status = status


def suggestion(word: str, known: Iterable[str]) -> str:
    import difflib

    likely = difflib.get_close_matches(word, list(known), n=1, cutoff=0.75)
    return f'; did you mean "{likely[0]}"?' if likely else ""


def explain(error: BaseException) -> str:
    """One line: what went wrong, and the last place in the plugin's own code that led to it."""
    words = " ".join(str(error).split())[: MAX_REASON - 200]
    if isinstance(error, Failure) and not isinstance(error, DeclarationError):
        return words or "it failed"
    if not isinstance(error, Failure):
        words = f"{type(error).__name__}: {words}" if words else type(error).__name__
    return words + _place(error)


def _place(error: BaseException) -> str:
    libraries = (os.path.dirname(__file__) + os.sep, os.path.dirname(os.__file__) + os.sep, "<frozen")
    place = ""
    step = error.__traceback__
    while step is not None:
        code = step.tb_frame.f_code
        if not code.co_filename.startswith(libraries):
            place = f" ({os.path.basename(code.co_filename)}:{step.tb_lineno}, in {code.co_name})"
        step = step.tb_next
    return place


def log(error: BaseException) -> None:
    if not isinstance(error, Failure):
        import traceback

        text = "".join(traceback.format_exception(type(error), error, error.__traceback__))
        sys.stderr.write(_without_own_frames(text))


def _without_own_frames(text: str) -> str:
    """The SDK's frames would bury the one line that the plugin's author needs."""
    own = f'  File "{os.path.dirname(__file__)}{os.sep}'
    kept = []
    inside = False
    for line in text.splitlines(keepends=True):
        inside = line.startswith(own) or (inside and line.startswith("    "))
        if not inside:
            kept.append(line)
    return "".join(kept)
