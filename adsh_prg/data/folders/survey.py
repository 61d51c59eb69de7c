"""Lets a caller that knows images by their content overrule what a folder's files say."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from adsh_prg.data.dataset import Check
from adsh_prg.data.folders.image_store import Decoded
from adsh_prg.data.images.frame import Frame
from adsh_prg.data.labels.corrections import Correction
from adsh_prg.data.labels.own_rows import Standing


class Survey(NamedTuple):
    """The images that are not left out, and what the files say of them, by position in `names`."""

    root: Path
    names: list[str]
    decoded: Decoded
    labels: dict[int, str]
    set_aside: set[int]
    test: dict[int, str]
    classes: Mapping[str, str]  # those that were named in advance, with their descriptions
    rows: Mapping[int, str] = {}  # for a label from a label file: the path as its row has it
    missing: Mapping[str, str] = {}  # the labels of rows that name no file, by that path
    checks: Mapping[int, Check] = {}  # as tables mark them
    standings: Mapping[int, Standing] = {}  # of the labels from tables that we wrote

    def load(self, root: Path, names: Sequence[str], frame: Frame) -> Decoded:
        """As a `Store` does, without reading anything again."""
        positions = {name: at for at, name in enumerate(self.names)}
        return self.decoded.subset([positions[name] for name in names])


class Decisions(NamedTuple):
    corrections: Mapping[str, Correction]  # by path
    renames: Mapping[str, str]  # of the classes that the files name
    classes: Mapping[str, str] = {}  # all that there are by now, with their descriptions
    checks: Mapping[str, Check] = {}  # by path
    moved_rows: Sequence[str] = ()  # the paths in label files whose pictures are elsewhere by now

    @classmethod
    def from_json(cls, content: Sequence[Any]) -> Self:
        plain = cls(*content)
        return plain._replace(
            corrections={path: Correction(*row) for path, row in plain.corrections.items()},
            checks={path: Check(*row) for path, row in plain.checks.items()},
        )


FindDecisions = Callable[[Survey], Decisions]
