"""What a plugin is given, and the cleaning of what it publishes."""

import math
from typing import Any, Dict, Mapping, NamedTuple, Optional, Sequence

from .errors import DeclarationError, suggestion

MAX_DEPTH = 32


class Address(NamedTuple):
    site: str
    node: str  # "@head" on the head
    plugin: str


class Request(NamedTuple):
    """The step of a ladder that an effector is asked for."""

    check: str
    message: str
    options: Optional[str]
    deadline: float


class Message:
    """`time` is in seconds since 1970, by the sender's clock."""

    def __init__(self, type: str, payload: Dict[str, Any], sender: str, time: float) -> None:
        self.type = type
        self.payload = payload
        self.sender = sender
        self.time = time

    @property
    def node(self) -> str:
        """The node that it is about. Only the head may speak of another than itself."""
        named = self.payload.get("node") if self.sender == "@head" else None
        return named if isinstance(named, str) else self.sender

    @property
    def values(self) -> Dict[str, float]:
        """Of a metric."""
        return self.payload.get("values") or {}

    @property
    def instances(self) -> Dict[str, Dict[str, float]]:
        """Of a metric: the values of each disk, mount or the like."""
        return self.payload.get("instances") or {}

    def __repr__(self) -> str:
        return f"Message({self.type!r}, {self.payload!r}, sender={self.sender!r}, time={self.time!r})"


class Config(Dict[str, Any]):
    """The values of a plugin's parameters."""

    def __missing__(self, name: str) -> Any:
        raise DeclarationError(f'"{name}" is not among the parameters{suggestion(str(name), self)}')


def clip(text: object, limit: int) -> str:
    """Drover counts in UTF-16 units. Bytes that were not UTF-8 become `?`."""
    whole = text.decode("utf-8", "replace") if isinstance(text, bytes) else str(text)
    return whole[:limit].encode("utf-16-le", "replace")[: 2 * limit].decode("utf-16-le", "ignore")


def key(name: object, limit: int) -> str:
    """Names are not clipped, as two might become one."""
    if clip(name, limit) != clip(name, limit + 2):
        raise ValueError(f'the name "{clip(name, 40)}..." is longer than {limit} characters')
    return clip(name, limit)


def one_of(what: str, word: object, allowed: Sequence[str]) -> str:
    if not isinstance(word, str) or word not in allowed:
        raise ValueError(f"{what} must be one of {', '.join(allowed)}, not {word!r}")
    return word


def readings(values: Mapping[str, Any]) -> Dict[str, float]:
    """A value that is None, NaN or infinite was not measured, and is left out."""
    if not isinstance(values, Mapping):
        raise TypeError(f"a metric's values have names, such as count=3; got {values!r}")
    numbers = {}
    for name, value in values.items():
        if value is None:
            continue
        if isinstance(value, (str, bytes)) or not hasattr(value, "__float__"):
            raise TypeError(f'the value "{name}" of a metric must be a number, not {value!r}')
        if math.isfinite(value):
            numbers[key(name, 64)] = int(value) if isinstance(value, int) else float(value)
    return numbers


def plain(value: Any, depth: int = 0) -> Any:
    """As JSON can hold it: NaN and infinity become None."""
    if depth > MAX_DEPTH:
        raise ValueError(f"a payload may be nested {MAX_DEPTH} deep")
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, Mapping):
        return {str(name): plain(item, depth + 1) for name, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item, depth + 1) for item in value]
    raise TypeError(f"a payload holds numbers, texts, lists and dicts, not a {type(value).__name__}")
