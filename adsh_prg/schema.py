"""How a setting is declared, read from a flag or a file, and checked.

Flags and stored files name each setting by a dotted name, such as `data.height`. Code reads them
from frozen dataclasses, in which a nested dataclass is a section.
"""

import ast
import dataclasses
import enum
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from adsh_prg.errors import UserError

MAX_COUNT = 2**31 - 1  # steps and positions are int32 on the device
OPTIONS = "method_options."  # Below this name, a dot starts no section.
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_TYPE_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}

Values = Mapping[str, Any]  # by dotted name
Section = TypeVar("Section")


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
SEED = between(0, MAX_COUNT)
POSITIVE = Rule("above 0", lambda value: 0 < value < math.inf)
NOT_NEGATIVE = Rule("0 or more", lambda value: 0 <= value < math.inf)
BELOW_ONE = Rule("at least 0 and below 1", lambda value: 0 <= value < 1)


class Resume(enum.Enum):
    """What a second command on a network's run folder may do to a field."""

    SAME = enum.auto()
    MAY_GROW = enum.auto()
    FREE = enum.auto()  # The weights do not depend on it.


@dataclasses.dataclass(frozen=True)
class Field:
    """One setting. A field is open while its value is None, and then gets an automatic one.

    Attributes:
        default: A type in its place leaves the field open.
        may_be_open: Whether a config may leave it open although it has a default.
        settle: Makes a given value independent of the working folder.
        item: The type of a list's items.
    """

    default: Any
    rule: Rule | None = None
    resume: Resume = Resume.SAME
    may_be_open: bool = False
    settle: Callable[[Any], Any] = lambda value: value
    item: type = str

    @property
    def is_open(self) -> bool:
        return isinstance(self.default, type)

    @property
    def kind(self) -> type:
        return self.default if self.is_open else type(self.default)

    def parse(self, name: str, value: Any) -> Any:
        """Converts text from a flag, or a value from a file, to the field's type."""
        if value is None and (self.is_open or self.may_be_open):
            return None
        try:
            return _converted(value, self.kind, self.item)
        except (KeyError, ValueError, TypeError, SyntaxError):
            wanted = _TYPE_NAMES.get(self.kind, "a comma-separated list")
            raise UserError(f"{name} must be {wanted}, not {value!r}") from None

    def check(self, name: str, value: Any) -> None:
        if self.rule and value is not None and not self.rule.holds(value):
            raise UserError(f"{name} must be {self.rule.wanted}, not {value!r}")

    def read(self, name: str, value: Any) -> Any:
        """Parses, checks and settles a value that a user gave."""
        parsed = self.parse(name, value)
        self.check(name, parsed)
        return None if parsed is None else self.settle(parsed)


def setting(default: Any, rule: Rule | None = None, is_open: bool = False, **options: Any) -> Any:
    """Declares an attribute of a dataclass as a `Field`.

    Args:
        is_open: Whether a run chooses the value. The `default` then serves only code that makes
            the dataclass itself.
    """
    field = Field(type(default) if is_open else default, rule, **options)
    return dataclasses.field(default=default, metadata={"field": field})


def fields_of(section: type, prefix: str = "") -> dict[str, Field]:
    """The settings that a dataclass and its sections declare, by dotted name."""
    found: dict[str, Field] = {}
    for attribute in dataclasses.fields(section):
        if isinstance(attribute.type, type) and dataclasses.is_dataclass(attribute.type):
            found |= fields_of(attribute.type, f"{prefix}{attribute.name}.")
        else:
            found[prefix + attribute.name] = attribute.metadata["field"]
    return found


def typed(section: type[Section], values: Values, prefix: str = "") -> Section:
    """Makes the dataclass from the values that it declares. Missing and open ones get defaults."""
    arguments = {}
    for attribute in dataclasses.fields(section):  # type: ignore[arg-type]
        name = prefix + attribute.name
        if isinstance(attribute.type, type) and dataclasses.is_dataclass(attribute.type):
            arguments[attribute.name] = typed(attribute.type, values, f"{name}.")
        elif values.get(name) is not None:
            field = attribute.metadata["field"]
            arguments[attribute.name] = field.parse(name, values[name])
            field.check(name, arguments[attribute.name])
    return section(**arguments)


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Turns nested sections into dotted names."""
    values = {}
    for key, value in tree.items():
        if isinstance(value, Mapping) and prefix != OPTIONS:
            values.update(flatten(value, f"{prefix}{key}."))
        else:
            values[prefix + key] = value
    return values


def nested(values: Values) -> dict[str, Any]:
    """Turns dotted names into sections."""
    tree: dict[str, Any] = {}
    for name, value in sorted(values.items()):
        section, dot, key = name.partition(".")
        if dot:
            tree.setdefault(section, {})[key] = value
        else:
            tree[name] = value
    return tree


def absolute(path: str) -> str:
    """Leaves an empty path and an address as they are."""
    return path if not path or "://" in path else str(Path(path).expanduser().absolute())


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
