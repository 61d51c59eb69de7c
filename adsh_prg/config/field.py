"""What a config field consists of."""

import ast
import dataclasses
import enum
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from adsh_prg.errors import UserError

MAX_COUNT = 2**31 - 1  # steps and positions are int32 on the device
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_TYPE_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


class Rule(NamedTuple):
    wanted: str
    holds: Callable[[Any], bool]


def one_of(*choices: Any) -> Rule:
    return Rule(f"one of {', '.join(map(str, choices))}", lambda value: value in choices)


def one_of_or_own(*choices: str) -> Rule:
    wanted = f"one of {', '.join(choices)}, or module:factory"
    return Rule(wanted, lambda value: value in choices or ":" in value)


def between(low: float, high: float) -> Rule:
    return Rule(f"from {low:,} to {high:,}", lambda value: low <= value <= high)


COUNT = between(1, MAX_COUNT)
POSITIVE = Rule("above 0", lambda value: 0 < value < math.inf)
NOT_NEGATIVE = Rule("0 or more", lambda value: 0 <= value < math.inf)
BELOW_ONE = Rule("at least 0 and below 1", lambda value: 0 <= value < 1)


class Resume(enum.Enum):
    """What a second command on a run folder may do to a field."""

    SAME = enum.auto()
    MAY_GROW = enum.auto()
    FREE = enum.auto()  # The weights do not depend on it.


@dataclasses.dataclass(frozen=True)
class Field:
    """One setting.

    Attributes:
        default: A type in its place leaves the field open.
        automatic: Chooses the value of an open field, from the run's `Choices`.
        after_training: `evaluate`, `predict` and the like may override it.
        settle: Makes a given value independent of the working folder.
        item: The type of a list's items.
        before: What a run had in effect before the field existed.
    """

    default: Any
    rule: Rule | None = None
    automatic: Callable[[Any], Any] | None = None
    resume: Resume = Resume.SAME
    after_training: bool = False
    settle: Callable[[Any], Any] = lambda value: value
    item: type = str
    before: Any = None

    @property
    def is_open(self) -> bool:
        return isinstance(self.default, type)

    @property
    def kind(self) -> type:
        return self.default if self.is_open else type(self.default)

    def parse(self, name: str, value: Any) -> Any:
        """Text from a flag, or a value from a file, in the field's type."""
        if value is None and (self.is_open or self.automatic):
            return None
        try:
            return _converted(value, self.kind, self.item)
        except (KeyError, ValueError, TypeError, SyntaxError):
            wanted = _TYPE_NAMES.get(self.kind, "a comma-separated list")
            raise UserError(f"{name} must be {wanted}, not {value!r}") from None

    def check(self, name: str, value: Any) -> None:
        if self.rule and value is not None and not self.rule.holds(value):
            raise UserError(f"{name} must be {self.rule.wanted}, not {value!r}")


def _converted(value: Any, kind: type, item_kind: type) -> Any:
    if value is None:
        raise TypeError(value)
    if kind is tuple:
        if isinstance(value, str) and value.startswith(("(", "[")) and value.endswith((")", "]")):
            value = ast.literal_eval(value)  # as ml_collections' own flags take it
        items = value if isinstance(value, list | tuple) else str(value).split(",")
        return tuple(item_kind(str(item).strip()) for item in items if str(item))
    if kind is bool:
        return _BOOLEANS[str(value).lower()]
    if kind is int and not str(value).isdecimal():
        if not float(value).is_integer():
            raise ValueError(value)
        return int(float(value))
    return kind(value)
