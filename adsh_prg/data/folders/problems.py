"""Collects what is wrong with a user's data, so that they can fix it all in one go."""

import collections
from collections.abc import Sequence

from adsh_prg.data.settings import EVERYTHING, flag
from adsh_prg.errors import UserError
from adsh_prg.progress import logger

_MOST_LISTED = 50  # of each kind


class Problems:
    def __init__(self, meant: Sequence[str] = ()) -> None:
        self._meant = meant
        self._by_kind: dict[str, list[str]] = collections.defaultdict(list)

    def __bool__(self) -> bool:
        return bool(self._by_kind)

    def add(self, kind: str, detail: str) -> None:
        self._by_kind[kind].append(detail)

    def doubt(self, detail: str, name: str = "") -> None:
        """For what may be a mistake. A `name` in `data.meant` says that it is none."""
        if name in self._meant:
            return
        if EVERYTHING in self._meant:
            logger.warning(detail)
            return
        if name:  # A new list replaces the earlier one.
            flags = " ".join(flag("meant", each) for each in (*self._meant, name))
            detail += f"\n    or to take it as it is, give {flags}"
        self.add("things that can be read in several ways", detail)

    def raise_any(self, subject: object) -> None:
        if self._by_kind:
            count = sum(map(len, self._by_kind.values()))
            lists = (listed(kind, details) for kind, details in self._by_kind.items())
            raise UserError("\n".join([f"{subject} has {count:,} problem(s)", *lists]))


def listed(heading: str, details: Sequence[str]) -> str:
    rest = len(details) - _MOST_LISTED
    lines = [*details[:_MOST_LISTED], *([f"and {rest:,} more"] if rest > 0 else [])]
    return "\n  ".join([f"{heading}:", *lines])
