"""Write a sensor, an analyzer or an effector for Drover. docs/plugins.md is the manual."""

from .errors import CommandError, DeclarationError, Failure
from .loop import Watch
from .messages import Address, Message, Request
from .parameter import Parameter
from .plugin import Analyzer, Effector, Plugin, Sensor
from .wire import claim_early

__all__ = [
    "Address",
    "Analyzer",
    "CommandError",
    "DeclarationError",
    "Effector",
    "Failure",
    "Message",
    "Parameter",
    "Plugin",
    "Request",
    "Sensor",
    "Watch",
]

claim_early()
