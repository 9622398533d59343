"""Runs a program with a deadline and a limit on its output."""

import os
import select
import signal
import subprocess
import time
from typing import IO, Any, Dict, List, Mapping, NamedTuple, Sequence, cast

from .errors import CommandError

MAX_OUTPUT = 16 << 20
_LOOK_FOR_EXIT_SECONDS = 0.25


class Completed(NamedTuple):
    status: int  # negative: the signal that ended it
    stdout: str
    stderr: str


def run(words: Sequence[Any], timeout: float, input: str, env: Mapping[str, str], check: bool) -> Completed:
    argv = arguments(words)
    pipe = subprocess.PIPE
    try:
        # It stays in the plugin's process group, so that it ends with a plugin that Drover kills.
        child = subprocess.Popen(
            [word.encode("utf-8", "surrogateescape") for word in argv],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env={**os.environ, **env},
        )
    except OSError as error:
        raise CommandError(f"cannot run {argv[0]}: {os.strerror(error.errno or 0)}") from None
    try:
        completed = _converse(child, input.encode("utf-8"), time.monotonic() + timeout)
    except subprocess.TimeoutExpired:
        raise CommandError(f"{argv[0]} did not end within {timeout:.3g}s") from None
    except OverflowError:
        raise CommandError(f"{argv[0]} printed more than {MAX_OUTPUT >> 20} MiB") from None
    finally:
        _clean_up(child)
    return checked(argv, completed) if check else completed


def arguments(words: Sequence[Any]) -> List[str]:
    if isinstance(words, (str, bytes)) or not words:
        raise TypeError(f'a command is a list of words, such as ["ls", "-l"], not {words!r}')
    return [str(word) if isinstance(word, (int, float)) else os.fsdecode(word) for word in words]


def checked(argv: Sequence[str], completed: Completed) -> Completed:
    status = completed.status
    if status == 0:
        return completed
    ending = f"exited with status {status}" if status > 0 else f"was ended by signal {-status}"
    said = (completed.stderr.strip() or completed.stdout.strip()).splitlines()
    raise CommandError(f"{argv[0]} {ending}" + (f": {said[-1]}" if said else ""), status)


def _converse(child: "subprocess.Popen[bytes]", unsent: bytes, due: float) -> Completed:
    stdin, stdout, stderr = cast(List[IO[bytes]], [child.stdin, child.stdout, child.stderr])
    printed = {stdout.fileno(): bytearray(), stderr.fileno(): bytearray()}
    poller = select.poll()
    poller.register(stdin, select.POLLOUT)
    for descriptor in printed:
        poller.register(descriptor, select.POLLIN)
    open_outputs = len(printed)
    while open_outputs:
        left = due - time.monotonic()
        # A daemon that it started may hold the pipes open for good. So once it has exited, take only what is there.
        exited = child.poll() is not None
        ready = poller.poll(0 if exited else max(0.0, min(left, _LOOK_FOR_EXIT_SECONDS)) * 1000)
        if exited and not ready:
            break
        if left <= 0 and not exited:
            raise subprocess.TimeoutExpired(child.args, 0)
        for descriptor, _ in ready:
            if descriptor in printed:
                chunk = os.read(descriptor, 65536)
                printed[descriptor] += chunk
                if len(printed[descriptor]) > MAX_OUTPUT:
                    raise OverflowError
                if not chunk:
                    poller.unregister(descriptor)
                    open_outputs -= 1
            else:
                unsent = _feed(descriptor, unsent)
                if not unsent:
                    poller.unregister(descriptor)
                    stdin.close()
    stdin.close()
    status = child.wait(max(0.0, due - time.monotonic()))
    return Completed(status, *(text.decode("utf-8", "replace") for text in printed.values()))


def _feed(descriptor: int, unsent: bytes) -> bytes:
    try:
        return unsent[os.write(descriptor, unsent[: select.PIPE_BUF]) :]
    except BrokenPipeError:
        return b""


def _clean_up(child: "subprocess.Popen[bytes]") -> None:
    if child.poll() is None:
        for pid in _family(child.pid):
            try:
                os.kill(pid, signal.SIGKILL)
            except (ProcessLookupError, PermissionError):
                continue
        try:
            child.wait(0.5)
        except subprocess.TimeoutExpired:
            # It is stuck in the kernel, as on a dead mount. The subprocess module reaps it when it ends.
            pass
    for stream in (child.stdin, child.stdout, child.stderr):
        if stream:
            stream.close()


def _family(root: int) -> List[int]:
    children: Dict[int, List[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                parent = int(file.read().rpartition(b")")[2].split()[1])
        except (OSError, IndexError):
            continue
        children.setdefault(parent, []).append(int(name))
    family = [root]
    for pid in family:
        family.extend(children.pop(pid, []))
    return family
