"""Keeps every value that nobody has replaced knowingly, so that entries merge in any order.

This is a multi-value register (Shapiro et al., INRIA report 7506, 2011). Each write names the
writes that it replaces. Two people who did not know of each other's both keep theirs.
"""

from typing import Any, NamedTuple


class Write(NamedTuple):
    time: str
    entry: str  # its id
    value: dict[str, Any]
    is_opinion: bool  # False if the product made it, or it only took something back


class Versions:
    """Of one part of one record."""

    __slots__ = ("_replaced", "standing")

    def __init__(self) -> None:
        self.standing: list[Write] = []  # the oldest first
        self._replaced: set[str] = set()

    def add(self, write: Write, replaces: list[str]) -> None:
        self._replaced.update(replaces)
        standing = (each for each in (*self.standing, write) if each.entry not in self._replaced)
        self.standing = sorted(standing, key=lambda each: (each.time, each.entry))


Parts = dict[str, Versions]  # of one record, by name
