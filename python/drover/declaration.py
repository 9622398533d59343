"""Reads what a plugin's class declares, and says what is wrong with it."""

import re
from typing import TYPE_CHECKING, Any, Dict, List, Type

from . import units
from .errors import DeclarationError, suggestion
from .parameter import as_parameter, is_texts

if TYPE_CHECKING:
    from .plugin import Plugin

FAMILIES = ("metric", "fact", "event", "check", "custom", "control")
MAX_TYPES = 100
MAX_TYPE_LENGTH = 100

_KIND_OF_METHOD = {"sample": "sensor", "consume": "analyzer", "conclude": "analyzer", "perform": "effector"}
_NEEDED = {"sensor": ("sample", "start"), "analyzer": ("consume", "conclude"), "effector": ("perform",)}
_MISTAKEN_FOR = {"produce": "produces", "parameter": "parameters", "params": "parameters", "interval": "every"}
# Of a code object: a generator or a coroutine. `inspect` has their names, but is dear to import.
_YIELDS_OR_AWAITS = 0x20 | 0x80 | 0x200
_OF_THE_SDK = ("metric", "fact", "event", "check", "custom", "publish", "command", "config", "address", "run", "after")


def is_type_name(name: str) -> bool:
    return len(name) <= MAX_TYPE_LENGTH and bool(re.fullmatch(r"[a-z][a-z0-9_-]*(\.[a-z0-9][a-z0-9_-]*)*", name))


def is_within(name: str, ancestor: str) -> bool:
    return name == ancestor or name.startswith(ancestor + ".")


def describe(plugin: "Type[Plugin]") -> Dict[str, Any]:
    """The body of `hello`."""
    try:
        return _describe(plugin)
    except ValueError as error:
        raise DeclarationError(f"{plugin.__name__}: {error}") from None


def _describe(plugin: "Type[Plugin]") -> Dict[str, Any]:
    if plugin.kind not in _NEEDED:
        raise ValueError("it must inherit from Sensor, Analyzer or Effector")
    own = _own_names(plugin)
    _check_names(plugin, own)
    description = {
        "kind": plugin.kind,
        "summary": str(plugin.summary or plugin.__doc__ or "").strip().split("\n")[0][:500],
        "produces": _produced(plugin),
        "consumes": _consumed(plugin, own),
        "parameters": _parameters(plugin),
        "periodic": "sample" in own or "conclude" in own,
        "urgent": bool(plugin.urgent),
    }
    for name in ("every", "deadline"):
        given = getattr(plugin, name)
        if given is not None:
            description[name] = _pace(name, given)
    return description


def _own_names(plugin: "Type[Plugin]") -> List[str]:
    """What the author's classes define, as opposed to the SDK's."""
    authors = [base for base in plugin.__mro__[:-1] if base.__module__ != "drover.plugin"]
    return [name for base in authors for name in vars(base) if not name.startswith("_")]


def _check_names(plugin: "Type[Plugin]", own: List[str]) -> None:
    for name in own:
        if _KIND_OF_METHOD.get(name, plugin.kind) != plugin.kind:
            raise ValueError(f"{name}() would never be called: only {_KIND_OF_METHOD[name]}s have it")
        if name in _OF_THE_SDK:
            raise ValueError(f'"{name}" hides self.{name} of the SDK; give yours another name')
        if name in _MISTAKEN_FOR and _MISTAKEN_FOR[name] not in own:
            raise ValueError(f'"{name}" means nothing to Drover; did you mean "{_MISTAKEN_FOR[name]}"?')
        flags = getattr(getattr(getattr(plugin, name), "__code__", None), "co_flags", 0)
        if flags & _YIELDS_OR_AWAITS and (name in _KIND_OF_METHOD or name in ("start", "stop", "reconfigure")):
            raise ValueError(f"{name}() must be a plain method, without async or yield")
    needed = _NEEDED[plugin.kind]
    if not any(name in own for name in needed):
        misspelt = [name for name in own if suggestion(name, needed) and callable(getattr(plugin, name))]
        hint = f'; is "{misspelt[0]}" misspelt?' if misspelt else ""
        raise ValueError(f"it needs a method {' or '.join(name + '()' for name in needed)}{hint}")


def _type_names(attribute: str, names: Any) -> List[str]:
    if not is_texts(names) or len(names) > MAX_TYPES:
        raise ValueError(f'{attribute} must be a list of up to {MAX_TYPES} types, such as ["metric.load"]')
    for name in names:
        if not is_type_name(name):
            raise ValueError(f'{attribute} has "{name}", which is not a dotted lower-case name such as "metric.load"')
    return list(names)


def _produced(plugin: "Type[Plugin]") -> List[str]:
    names = _type_names("produces", plugin.produces)
    for name in names:
        family = name.split(".")[0]
        if family not in FAMILIES:
            hint = suggestion(family, FAMILIES)
            raise ValueError(f'produces has "{name}", but a type must begin with one of {", ".join(FAMILIES)}{hint}')
        if name == "check":
            raise ValueError('produces must name each check, such as "check.scratch"')
    return names


def _consumed(plugin: "Type[Plugin]", own: List[str]) -> List[str]:
    names = _type_names("consumes", plugin.consumes)
    if names and "consume" not in own:
        raise ValueError("it declares consumes, so it must be an Analyzer with a method consume()")
    if "consume" in own and not names:
        raise ValueError('consume() would never be called: declare consumes, such as ["metric.load"]')
    return names


def _parameters(plugin: "Type[Plugin]") -> Dict[str, Any]:
    if not isinstance(plugin.parameters, dict):
        raise ValueError('parameters must be a dict, such as {"limit": 10}')
    described = {}
    for name, declared in plugin.parameters.items():
        try:
            if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", str(name)):
                raise ValueError("its name must be up to 64 lower-case letters, digits and _, beginning with a letter")
            described[name] = as_parameter(declared).describe()
        except ValueError as error:
            raise ValueError(f'the parameter "{name}": {error}') from None
    return described


def _pace(name: str, given: object) -> float:
    try:
        amount = units.seconds(given)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    if not 0.1 <= amount <= 86400:
        raise ValueError(f"{name}: expected from 100ms to 24h, not {given!r}")
    return amount
