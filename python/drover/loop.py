"""Sleeps until a descriptor, a signal or a timer needs the plugin. Every handler runs on the one thread."""

import os
import select
import signal
import time
from typing import Callable, Dict, List, Optional, Tuple

Handler = Callable[[], object]

_LONGEST_SLEEP = 3600.0


class Watch:
    """Something that a plugin listens to."""

    def __init__(self, end: Handler) -> None:
        self._end = end
        self.active = True

    def cancel(self) -> None:
        if self.active:
            self.active = False
            self._end()


class Loop:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._readers: Dict[int, Handler] = {}
        self._timers: Dict[Watch, Tuple[float, Handler]] = {}
        self._signals: Dict[int, Handler] = {}
        self._signal_pipe: Optional[Watch] = None
        self._lookers: Dict[Watch, Handler] = {}

    def on_readable(self, descriptor: int, handler: Handler) -> Watch:
        if descriptor in self._readers:
            raise ValueError(
                f"the descriptor {descriptor} is watched already; cancel a watch before you close its file"
            )
        self._readers[descriptor] = handler
        return Watch(lambda: self._readers.pop(descriptor))

    def after(self, seconds: float, handler: Handler) -> Watch:
        watch: Watch = Watch(lambda: self._timers.pop(watch))
        self._timers[watch] = (self._clock() + seconds, handler)
        return watch

    def on_signal(self, number: int, handler: Handler) -> Watch:
        if number in self._signals:
            raise ValueError(f"the signal {number} is watched already")
        # Python's own handler does nothing: the number arrives through the pipe, between two calls.
        previous = signal.signal(number, lambda _number, _frame: None)
        self._signal_pipe = self._signal_pipe or self._open_signal_pipe()
        self._signals[number] = handler

        def end() -> None:
            del self._signals[number]
            # The default would kill a plugin that is signalled while it is being reconfigured.
            if previous != signal.SIG_DFL:
                signal.signal(number, previous)
            if not self._signals and self._signal_pipe:
                self._signal_pipe.cancel()
                self._signal_pipe = None

        return Watch(end)

    def on_catch_up(self, handler: Handler) -> Watch:
        watch: Watch = Watch(lambda: self._lookers.pop(watch))
        self._lookers[watch] = handler
        return watch

    def catch_up(self) -> None:
        """Looks for what the kernel does not announce. Drover's calls set the pace, so it costs no wake-up."""
        for watch, handler in list(self._lookers.items()):
            if watch.active:
                handler()

    def next_timer(self) -> Optional[float]:
        return min((due for due, _ in self._timers.values()), default=None)

    def turn(self, longest: float = _LONGEST_SLEEP) -> bool:
        """Waits once, and runs what is ready. Says whether anything was."""
        due = self.next_timer()
        wait = longest if due is None else min(longest, max(0.0, due - self._clock()))
        readers = dict(self._readers)
        poller = select.poll()
        for descriptor in readers:
            poller.register(descriptor, select.POLLIN | select.POLLPRI)
        ready = poller.poll(wait * 1000 + 1 if wait else 0)
        # The plugin's own descriptors come before Drover's input, so that a call sees what preceded it.
        for descriptor, flags in reversed(ready):
            if self._readers.get(descriptor) is not readers[descriptor]:
                continue
            if flags & select.POLLNVAL:
                raise ValueError(f"the descriptor {descriptor} was closed while it was watched; cancel its watch first")
            readers[descriptor]()
        return self._run_timers() or bool(ready)

    def _run_timers(self) -> bool:
        now = self._clock()
        ripe: List[Tuple[float, Watch, Handler]] = [
            (due, watch, handler) for watch, (due, handler) in self._timers.items() if due <= now
        ]
        for _, watch, handler in sorted(ripe, key=lambda timer: timer[0]):
            if watch.active:
                watch.cancel()
                handler()
        return bool(ripe)

    def _open_signal_pipe(self) -> Watch:
        reading, writing = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        previous = signal.set_wakeup_fd(writing)

        def deliver() -> None:
            for number in os.read(reading, 4096):
                if number in self._signals:
                    self._signals[number]()

        reader = self.on_readable(reading, deliver)

        def end() -> None:
            reader.cancel()
            signal.set_wakeup_fd(previous)
            os.close(reading)
            os.close(writing)

        return Watch(end)
