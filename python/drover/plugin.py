"""The classes that plugins inherit from."""

import os
import sys
import time
from typing import TYPE_CHECKING, Any, Callable, ClassVar, Dict, List, Mapping, Optional, Sequence, Union

from . import units
from .declaration import is_type_name, is_within
from .errors import DeclarationError, Failure, explain, suggestion
from .loop import Handler, Loop, Watch
from .messages import Address, Config, Message, Request, clip, key, one_of, plain, readings
from .parameter import as_parameter

if TYPE_CHECKING:
    from .command import Completed

STATUSES = ("ok", "warning", "critical", "unknown")
SEVERITIES = ("info", "warning", "critical")
COMMAND_SECONDS = 20.0  # Under the default deadline of a call, so that the failure names the command.

Values = Mapping[str, Optional[float]]
Path = Union[str, "os.PathLike[str]"]


class Plugin:
    """What the three kinds share. The first line of a plugin's docstring is its summary."""

    kind: ClassVar[str] = ""
    summary: ClassVar[str] = ""
    produces: ClassVar[Sequence[str]] = ()
    consumes: ClassVar[Sequence[str]] = ()
    parameters: ClassVar[Mapping[str, Any]] = {}
    every: ClassVar[Optional[units.Duration]] = None
    deadline: ClassVar[Optional[units.Duration]] = None
    urgent: ClassVar[bool] = False

    # Set before start(), and so not yet in __init__().
    address: Address
    config: Config
    state_dir: str

    @classmethod
    def run(cls) -> None:
        """Serves Drover, and exits. Does nothing in a file that is imported, so a test can import its plugin."""
        if sys._getframe(1).f_globals.get("__name__") == "__main__":
            from .session import serve

            sys.exit(serve(cls))

    def start(self) -> None:
        """Called once the address and the configuration are known. Set up state and watches here."""

    def stop(self) -> None:
        """Called at the end, after the watches are cancelled."""

    def reconfigure(self, previous: Config) -> None:
        """Called when `self.config` has changed. Unless overridden, it stops and starts afresh."""
        self._end()
        self.start()

    def metric(
        self,
        name: str,
        values: Optional[Values] = None,
        *,
        instances: Optional[Mapping[str, Values]] = None,
        node: Optional[str] = None,
        **more: Optional[float],
    ) -> None:
        """`metric("queue", length=3)` gives the series `queue.length`. None and NaN are left out."""
        payload: Dict[str, Any] = {}
        if values is not None or more:
            payload["values"] = {**readings({} if values is None else values), **readings(more)}
        if instances is not None:
            payload["instances"] = {key(instance, 256): readings(each) for instance, each in instances.items()}
        self.publish(f"metric.{name}", _given(payload, node=node))

    def fact(self, name: str, texts: Optional[Mapping[str, object]] = None, **more: object) -> None:
        """Text about the node, such as a version."""
        known = {field: text for field, text in {**(texts or {}), **more}.items() if text is not None}
        self.publish(f"fact.{name}", {key(field, 64): clip(text, 500) for field, text in known.items()})

    def event(
        self,
        name: str,
        message: str,
        severity: str = "info",
        *,
        check: Optional[str] = None,
        node: Optional[str] = None,
    ) -> None:
        """Something that happened. It is kept for good."""
        payload = {"severity": one_of("a severity", severity, SEVERITIES), "message": clip(message, 2000)}
        self.publish(f"event.{name}", _given(payload, check=check, node=node))

    def check(
        self, name: str, status: Union[bool, str, None], message: str = "", *, node: Optional[str] = None
    ) -> None:
        """True is ok, False critical and None unknown; or give the status by its name."""
        if status is None:
            status = "unknown"
        elif isinstance(status, bool):
            status = "ok" if status else "critical"
        word = one_of("a status that is not True, False or None", status, STATUSES)
        self.publish(f"check.{name}", _given({"status": word, "message": clip(message, 1000)}, node=node))

    def custom(self, name: str, payload: Optional[Mapping[str, Any]] = None, **more: Any) -> None:
        """A message of the site's own, for its own analyzers."""
        self.publish(f"custom.{name}", {**(payload or {}), **more})

    def request_sample(
        self,
        sensor: str,
        *,
        every: Optional[units.Duration] = None,
        lasting: Optional[units.Duration] = None,
        node: Optional[str] = None,
    ) -> None:
        """Has a sensor sampled now, or at the pace `every` for the time `lasting`."""
        payload: Dict[str, Any] = {"sensor": sensor}
        if every is not None and lasting is not None:
            payload.update({"every": units.seconds(every), "for": units.seconds(lasting)})
        elif every is not None or lasting is not None:
            raise ValueError("give both every and lasting, or neither")
        self.publish("control.sample", _given(payload, node=node))

    def publish(self, type: str, payload: Mapping[str, Any]) -> None:
        """Any declared message, as docs/plugin-protocol.md has it. Safe from any thread."""
        if not any(is_within(type, declared) for declared in self.produces):
            hint = suggestion(type, self.produces) or "; add it there"
            raise DeclarationError(f'"{type}" is not in {self.__class__.__name__}.produces{hint}')
        if not is_type_name(type):
            raise DeclarationError(f'"{type}" is not a dotted lower-case name of up to 100 characters')
        self.__send(type, plain(payload))

    def command(
        self,
        words: Sequence[Union[Path, float]],
        *,
        timeout: Optional[units.Duration] = None,
        input: str = "",
        env: Optional[Mapping[str, str]] = None,
        check: bool = True,
    ) -> "Completed":
        """Runs a program, without a shell. Raises CommandError if it overruns, or with `check` if it fails."""
        if timeout is None:
            timeout = COMMAND_SECONDS if self.__due is None else max(0.0, self.__due - time.monotonic())
        return self._run_command(words, units.seconds(timeout), input, env or {}, check)

    def on_line(self, path: Path, handler: Callable[[str], object], *, from_start: bool = False) -> Watch:
        """Each line that is added to a file, as `tail -F` would give it."""
        from .files import follow

        return self.__keep(follow(self.__loop, os.fspath(path), handler, from_start))

    def on_change(self, path: Path, handler: Handler) -> Watch:
        """When a file is written, replaced, made or removed; or, for a folder, anything directly in it."""
        from .files import watch_changes

        return self.__keep(watch_changes(self.__loop, os.fspath(path), handler))

    def on_readable(self, source: Any, handler: Callable[[Any], object]) -> Watch:
        """When a socket, pipe or descriptor has data or has ended. The handler is given it, and must read it."""
        from .streams import watch_stream

        return self.__keep(watch_stream(self.__loop, source, handler))

    def on_signal(self, number: int, handler: Handler) -> Watch:
        """The handler runs between calls, so it may do anything."""
        return self.__keep(self.__loop.on_signal(number, handler))

    def after(self, delay: units.Duration, handler: Handler) -> Watch:
        """Once."""
        return self.__keep(self.__loop.after(units.seconds(delay), handler))

    # The rest is for whatever hosts the plugin: a session, or a test's stand.

    def _begin(
        self,
        address: Address,
        config: Mapping[str, Any],
        state_dir: str,
        loop: Loop,
        send: Callable[[str, Dict[str, Any]], None],
    ) -> None:
        self.address = address
        self.config = self.__with_defaults(config)
        self.state_dir = state_dir
        self.__loop = loop
        self.__send = send
        self.__watches: List[Watch] = []
        self.__due: Optional[float] = None
        self.__fault: Optional[str] = None
        self.start()

    def _configure(self, config: Mapping[str, Any]) -> None:
        previous, self.config = self.config, self.__with_defaults(config)
        if self.config == previous and self.__fault is None:
            return
        self.__fault = None
        try:
            self.reconfigure(previous)
        except Exception as error:
            # Its watches may be gone. It must not seem to work until it has taken a configuration.
            self.__fault = f"it could not take its configuration: {explain(error)}"
            raise

    def _vouch(self) -> None:
        if self.__fault is not None:
            raise Failure(self.__fault)

    def _call(self, method: str, *arguments: object) -> object:
        self._vouch()
        if not hasattr(self, method):
            raise Failure(f"{self.__class__.__name__} has no {method}()")
        result = getattr(self, method)(*arguments)
        if method == "sample" and result is not None:
            raise Failure("what sample() returns goes nowhere; publish it with self.metric() or self.check()")
        return result

    def _perform(self, request: Request) -> Optional[str]:
        # A command ends a little before the step does, so that the failure can name it.
        self.__due = time.monotonic() + request.deadline - min(1.0, request.deadline / 10)
        try:
            result = self._call("perform", request)
        finally:
            self.__due = None
        if result is False:
            raise Failure("perform() returned False")
        return None if result is None or result is True else clip(result, 1000)

    def _end(self) -> None:
        while self.__watches:
            self.__watches.pop().cancel()
        self.stop()

    def _run_command(
        self, words: Sequence[Any], timeout: float, input: str, env: Mapping[str, str], check: bool
    ) -> "Completed":
        from .command import run

        return run(words, timeout, input, env, check)

    def __keep(self, watch: Watch) -> Watch:
        self.__watches = [each for each in self.__watches if each.active] + [watch]
        return watch

    def __with_defaults(self, config: Mapping[str, Any]) -> Config:
        values = Config(config)
        for name, declared in self.parameters.items():
            if name not in values:
                parameter = as_parameter(declared)
                if parameter.default is None:
                    raise Failure(f'the parameter "{name}" has no default, and was given no value')
                values[name] = parameter.read(parameter.default)
        return values


class Sensor(Plugin):
    """Measures. With `sample` it is periodic; watches set in `start` make it event-driven."""

    kind = "sensor"

    def sample(self) -> None:
        """Called each round, or as `every` says, and when a sample is asked for."""


class Analyzer(Plugin):
    """Draws conclusions from the messages that it `consumes`."""

    kind = "analyzer"

    def consume(self, message: Message) -> None:
        """Called for each message."""

    def conclude(self) -> None:
        """Called each round after the sensors, or as `every` says."""


class Effector(Plugin):
    """Acts, as the step `plugin:NAME` of a repair ladder."""

    kind = "effector"

    def perform(self, request: Request) -> Optional[str]:
        """Returns what was done, for the record. To fail the step, raise Failure."""
        raise NotImplementedError


def _given(payload: Dict[str, Any], **optional: Optional[str]) -> Dict[str, Any]:
    return {**payload, **{name: key(text, 128) for name, text in optional.items() if text is not None}}
