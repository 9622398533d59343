"""A plugin's life under Drover: `hello`, then an answer to each line until the input ends."""

import json
import os
import signal
import sys
from typing import TYPE_CHECKING, Any, Dict, Optional, Type

from . import errors
from .declaration import describe
from .loop import Loop
from .messages import Address, Message, Request, clip
from .wire import Wire, claim

if TYPE_CHECKING:
    from .plugin import Plugin

PROTOCOL_VERSION = 1
EXIT_CRASHED = 1
EXIT_MISDECLARED = 2


def serve(plugin_class: "Type[Plugin]") -> int:
    wire = claim()
    try:
        hello = {"op": "hello", "protocol": PROTOCOL_VERSION, **describe(plugin_class)}
    except errors.DeclarationError as error:
        print(error, file=sys.stderr)
        return EXIT_MISDECLARED
    session = _Session(plugin_class, wire)
    session.send(hello)
    if os.isatty(wire.input):
        print("The declarations are good. To run this plugin, use `drover plugin test DIR`.", file=sys.stderr)
        return 0
    try:
        session.run()
    except Exception as error:
        # No call is waiting for an answer. Going on would leave its checks at their last verdict.
        errors.log(error)
        print(errors.explain(error), file=sys.stderr)
        return EXIT_CRASHED
    return 0


def _exit(_number: int, _frame: object) -> None:
    raise SystemExit(0)


class _Session:
    def __init__(self, plugin_class: "Type[Plugin]", wire: Wire) -> None:
        self._class = plugin_class
        self._wire = wire
        self._loop = Loop()
        self._plugin: Optional[Plugin] = None
        self._partial = b""
        self._ended = False

    def send(self, line: Dict[str, Any]) -> None:
        self._wire.write(json.dumps(line, allow_nan=False, separators=(",", ":")))

    def run(self) -> None:
        signal.signal(signal.SIGTERM, _exit)
        self._loop.on_readable(self._wire.input, self._read)
        try:
            while not self._ended:
                self._loop.turn()
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            if self._plugin:
                self._plugin._end()

    def _read(self) -> None:
        chunk = os.read(self._wire.input, 65536)
        self._ended = not chunk
        *lines, self._partial = (self._partial + (chunk or b"\n")).split(b"\n")
        for line in lines:
            if line.strip():
                self._handle(json.loads(line.decode("utf-8", "replace")))

    def _handle(self, line: Dict[str, Any]) -> None:
        if "id" not in line:
            if line["op"] == "message" and self._plugin:
                self._plugin._call("consume", Message(line["type"], line["payload"], line["sender"], line["time"]))
            return
        self._loop.catch_up()
        try:
            result = self._answer(line)
        except Exception as error:
            errors.log(error)
            self.send({"op": "failed", "id": line["id"], "error": clip(errors.explain(error), errors.MAX_REASON)})
        else:
            self.send({"op": "done", "id": line["id"], **({} if result is None else {"result": result})})

    def _answer(self, line: Dict[str, Any]) -> Optional[str]:
        op = line["op"]
        if op == "init":
            plugin = self._class()
            address = Address(*(line["address"][name] for name in Address._fields))
            plugin._begin(address, line["config"], line["stateDir"], self._loop, self._publish)
            self._plugin = plugin
        elif op == "ping":
            if self._plugin:
                self._plugin._vouch()
        elif not self._plugin:
            raise errors.Failure(f"{op} came before a successful init")
        elif op == "configure":
            self._plugin._configure(line["config"])
        elif op in ("sample", "conclude"):
            self._plugin._call(op)
        elif op == "perform":
            return self._plugin._perform(Request(*(line["request"].get(name) for name in Request._fields)))
        else:
            raise errors.Failure(f"this SDK does not know the call {op}")
        return None

    def _publish(self, name: str, payload: Dict[str, Any]) -> None:
        self.send({"op": "publish", "type": name, "payload": payload})
