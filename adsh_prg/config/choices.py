"""Resolves a config: each open field is chosen once, when something first needs it."""

import abc
import copy
from collections.abc import Mapping
from typing import Any, Protocol, Self

from ml_collections import ConfigDict

from adsh_prg.config.fields import FIELDS
from adsh_prg.config.loading import from_fields, to_fields


class Weights(Protocol):
    @property
    def network(self) -> str: ...
    @property
    def depth(self) -> int: ...
    @property
    def width(self) -> int: ...
    @property
    def input_size(self) -> int: ...


class Choices(abc.ABC):
    """A run's fields by name. A subclass knows the machine and the data, which some depend on.

    Args:
        kept: What the same run chose when it started.
        continued: The fields of the same run, or else of the one whose weights it starts from.
    """

    def __init__(
        self, config: ConfigDict, kept: Mapping[str, Any], continued: Mapping[str, Any]
    ) -> None:
        self._given, self._kept, self.continued = to_fields(config), kept, continued
        self._chosen: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._chosen:
            self._chosen[name] = self._choose(name)
        return self._chosen[name]

    def is_open(self, name: str) -> bool:
        return self._given[name] is None

    @property
    def open_fields(self) -> list[str]:
        return [name for name in FIELDS if self.is_open(name)]

    def supposing(self, name: str, value: Any) -> Self:
        """A copy in which the open field `name` is `value`."""
        other = copy.copy(self)
        other._chosen = {**self._chosen, name: value}
        return other

    def resolved(self) -> ConfigDict:
        return from_fields({**self._given, **{name: self[name] for name in FIELDS}})

    def _choose(self, name: str) -> Any:
        field = FIELDS[name]
        if not self.is_open(name):
            return field.settle(self._given[name])
        if self._kept.get(name) is not None:
            return self._kept[name]
        return field.automatic and field.automatic(self)

    @property
    @abc.abstractmethod
    def on_cpu(self) -> bool: ...

    @property
    @abc.abstractmethod
    def has_bfloat16(self) -> bool: ...

    @property
    @abc.abstractmethod
    def evaluation_cost(self) -> float:
        """Of one evaluation, in training steps."""

    @property
    @abc.abstractmethod
    def weights(self) -> Weights | None:
        """Those in `model.pretrained`."""

    @property
    @abc.abstractmethod
    def holds_vectors(self) -> bool: ...

    @property
    @abc.abstractmethod
    def needs_holdout(self) -> bool: ...

    @abc.abstractmethod
    def survey_window(self) -> tuple[float, ...]: ...

    @abc.abstractmethod
    def measure_steps(self) -> int: ...
