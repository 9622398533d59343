"""What an administrator may set for a plugin."""

from typing import Any, Dict, Optional, Sequence, Union

from . import units
from .errors import suggestion

TYPES = ("text", "integer", "number", "flag", "duration", "size", "list")
_BY_CLASS = {str: "text", int: "integer", float: "number", bool: "flag", list: "list", tuple: "list"}
_WORDED = {"text": "a text", "integer": "a whole number", "flag": "True or False", "list": "a list of texts"}

Value = Union[str, float, bool, Sequence[str]]


class Parameter:
    """Without `type`, it has the type of its default. Without a default, the configuration must give a value."""

    def __init__(
        self,
        default: Optional[Value] = None,
        *,
        type: Union[str, type, None] = None,
        help: Optional[str] = None,
        min: Union[float, str, None] = None,
        max: Union[float, str, None] = None,
        choices: Optional[Sequence[str]] = None,
        secret: bool = False,
    ) -> None:
        self.default = default
        self.help = help
        self.min = min
        self.max = max
        self.choices = choices
        self.secret = secret
        self._given_type = type

    @property
    def type(self) -> str:
        given = self._given_type
        if given is None and self.default is None:
            raise ValueError('it needs a default or a type, such as Parameter(type="text")')
        if isinstance(given, str):
            name = given
        else:
            python_class = given or self.default.__class__
            name = _BY_CLASS.get(python_class) or str(getattr(python_class, "__name__", python_class))
        if name not in TYPES:
            raise ValueError(f"its type must be one of {', '.join(TYPES)}, not {name}{suggestion(name, TYPES)}")
        return name

    def describe(self) -> Dict[str, Any]:
        """As in `hello`. Raises ValueError if it contradicts itself."""
        described: Dict[str, Any] = {"type": self.type}
        for name, limit in (("min", self.min), ("max", self.max)):
            if limit is not None:
                if self.type in ("text", "flag", "list"):
                    raise ValueError(f"a {self.type} has no {name}")
                described[name] = self._convert(limit)
        if self.min is not None and self.max is not None and described["min"] > described["max"]:
            raise ValueError("its min is above its max")
        if self.choices is not None:
            if self.type not in ("text", "list") or not is_texts(self.choices) or not 0 < len(self.choices) <= 100:
                raise ValueError("choices are a list of 1 to 100 texts, for a text or a list")
            described["choices"] = list(self.choices)
        if self.default is not None:
            described["default"] = self.read(self.default)
        if self.help:
            described["help"] = str(self.help)[:500]
        if self.secret:
            described["secret"] = True
        return described

    def read(self, given: object) -> Any:
        """The value as the plugin gets it. Raises ValueError if it does not fit."""
        value = self._convert(given)
        if self.min is not None and value < self._convert(self.min):
            raise ValueError(f"expected at least {self.min}, not {given}")
        if self.max is not None and value > self._convert(self.max):
            raise ValueError(f"expected at most {self.max}, not {given}")
        if self.choices is not None:
            for word in value if self.type == "list" else [value]:
                if word not in self.choices:
                    raise ValueError(f"expected one of {', '.join(self.choices)}, not {word!r}")
        return value

    def _convert(self, given: Any) -> Any:
        if self.type == "duration":
            return units.seconds(given)
        if self.type == "size":
            return units.size(given)
        if self.type == "number":
            return units.finite(given)
        if _BY_CLASS.get(given.__class__) != self.type or (self.type == "list" and not is_texts(given)):
            raise ValueError(f"expected {_WORDED[self.type]}, not {given!r}")
        return list(given) if self.type == "list" else given


def is_texts(value: object) -> bool:
    return isinstance(value, (list, tuple)) and all(isinstance(item, str) for item in value)


def as_parameter(declared: Any) -> Parameter:
    """A declaration may be just a default, or just a class such as `int`."""
    if isinstance(declared, Parameter):
        return declared
    return Parameter(type=declared) if isinstance(declared, type) else Parameter(declared)
