"""Runs a plugin inside a unit test: no Drover, no child process and no waiting."""

import json
import tempfile
import time
from typing import Any, Dict, Generic, List, Mapping, Optional, Sequence, Tuple, Type, TypeVar

from . import command, units
from .declaration import describe, is_within
from .errors import DeclarationError, suggestion
from .loop import Loop
from .messages import Address, Message, Request, plain
from .parameter import as_parameter
from .plugin import Plugin

P = TypeVar("P", bound=Plugin)

_MAX_TURNS = 10000


class Stand(Generic[P]):
    """Starts the plugin. Its exceptions reach the test as they are. Close it, or use it in a `with`."""

    def __init__(self, plugin_class: Type[P], config: Optional[Mapping[str, Any]] = None, *, node: str = "n1") -> None:
        describe(plugin_class)
        self.plugin = plugin_class()
        self.published: List[Message] = []
        self.commands: List[List[str]] = []
        self._node = node
        self._config = self._read(config or {})
        self._began = time.time()
        self._elapsed = 0.0
        self._loop = Loop(lambda: self._elapsed)
        self._replies: List[Tuple[List[str], command.Completed]] = []
        self._state = tempfile.TemporaryDirectory(prefix="drover-stand-")
        setattr(self.plugin, "_run_command", self._run_command)  # noqa: B010
        try:
            self.plugin._begin(Address("test", node, "test"), self._config, self._state.name, self._loop, self._take)
        except BaseException:
            self._state.cleanup()
            raise

    def __enter__(self) -> "Stand[P]":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        try:
            self.plugin._end()
        finally:
            self._state.cleanup()

    def sample(self) -> None:
        self.settle()
        self.plugin._call("sample")

    def conclude(self) -> None:
        self.settle()
        self.plugin._call("conclude")

    def send(self, type: str, payload: Mapping[str, Any], *, sender: Optional[str] = None) -> None:
        """Gives an analyzer a message."""
        if not any(is_within(type, consumed) for consumed in self.plugin.consumes):
            raise DeclarationError(f'the plugin does not consume "{type}"{suggestion(type, self.plugin.consumes)}')
        self.plugin._call("consume", Message(type, plain(payload), sender or self._node, self._began + self._elapsed))

    def perform(
        self, check: str = "test", message: str = "", options: Optional[str] = None, deadline: units.Duration = 60
    ) -> Optional[str]:
        return self.plugin._perform(Request(check, message, options, units.seconds(deadline)))

    def configure(self, **changes: Any) -> None:
        self._config = {**self._config, **self._read(changes)}
        self.plugin._configure(self._config)

    def settle(self) -> None:
        """Runs the handlers of whatever has happened to the files, signals and sockets that it watches."""
        self._run_ready()
        self._loop.catch_up()
        self._run_ready()

    def advance(self, duration: units.Duration) -> None:
        """Moves the time of messages and of `after`. The `time` module is left alone."""
        end = self._elapsed + units.seconds(duration)
        self.settle()
        while self._elapsed < end:
            due = self._loop.next_timer()
            self._elapsed = end if due is None else min(due, end)
            self._run_ready()

    def reply(self, words: Sequence[str], stdout: str = "", *, status: int = 0, stderr: str = "") -> None:
        """Answers each command that begins with these words. From then on no command is really run."""
        self._replies.insert(0, (command.arguments(words), command.Completed(status, stdout, stderr)))

    def payloads(self, type: str) -> List[Dict[str, Any]]:
        """Of all that it has published of a type, or below it."""
        return [message.payload for message in self.published if is_within(message.type, type)]

    def last(self, type: str) -> Dict[str, Any]:
        payloads = self.payloads(type)
        if not payloads:
            seen = ", ".join(sorted({message.type for message in self.published})) or "nothing"
            raise AssertionError(f"the plugin has published no {type}; it has published {seen}")
        return payloads[-1]

    def _run_ready(self) -> None:
        for _ in range(_MAX_TURNS):
            if not self._loop.turn(0):
                return
        raise AssertionError("a handler is called without end: it must read its descriptor, and cancel at its end")

    def _take(self, type: str, payload: Dict[str, Any]) -> None:
        sent = json.loads(json.dumps(payload, allow_nan=False))
        self.published.append(Message(type, sent, self._node, self._began + self._elapsed))

    def _read(self, config: Mapping[str, Any]) -> Dict[str, Any]:
        declared = self.plugin.parameters
        values = {}
        for name, given in config.items():
            if name not in declared:
                raise DeclarationError(f'the plugin has no parameter "{name}"{suggestion(name, declared)}')
            try:
                values[name] = as_parameter(declared[name]).read(given)
            except ValueError as error:
                raise DeclarationError(f'the parameter "{name}": {error}') from None
        return values

    def _run_command(
        self, words: Sequence[Any], timeout: float, input: str, env: Mapping[str, str], check: bool
    ) -> command.Completed:
        argv = command.arguments(words)
        self.commands.append(argv)
        if not self._replies:
            return command.run(argv, timeout, input, env, check)
        for beginning, completed in self._replies:
            if argv[: len(beginning)] == beginning:
                return command.checked(argv, completed) if check else completed
        raise AssertionError(f"the test has no reply for the command {argv}")
