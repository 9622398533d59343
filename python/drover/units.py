"""Durations and sizes, written as in drover.yaml."""

import math
import re
from typing import Union

Duration = Union[float, str]

_SECONDS = {
    "ms": 0.001,
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hour", "hours"], 3600),
    **dict.fromkeys(["d", "day", "days"], 86400),
    **dict.fromkeys(["w", "week", "weeks"], 604800),
    **dict.fromkeys(["mo", "month", "months"], 732 * 3600),
    **dict.fromkeys(["y", "year", "years"], 366 * 86400),
}


def finite(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, (int, float)) or not math.isfinite(value):
        raise ValueError(f"expected a number, not {value!r}")
    return value


def seconds(value: object) -> float:
    """A number of seconds, or a text such as `90s` or `1h30m`."""
    if isinstance(value, str):
        compact = "".join(value.lower().split())
        parts = re.findall(r"(\d+(?:\.\d+)?)([a-z]+)", compact)
        if parts and "".join(map("".join, parts)) == compact and all(unit in _SECONDS for _, unit in parts):
            return round(sum(float(amount) * _SECONDS[unit] for amount, unit in parts), 3)
    elif finite(value) >= 0:
        return finite(value)
    raise ValueError(f'expected seconds or a duration such as "90s", not {value!r}')


def size(value: object) -> int:
    """A number of bytes, or a text such as `512M`. Every prefix is a power of 1024."""
    if isinstance(value, str):
        match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*(?:([kmgtpe])i?)?b?", value.strip().lower())
        if match:
            power = "kmgtpe".index(match.group(2)) + 1 if match.group(2) else 0
            return round(float(match.group(1)) * (1 << 10 * power))
    elif finite(value) >= 0:
        return round(finite(value))
    raise ValueError(f'expected bytes or a size such as "512M", not {value!r}')
