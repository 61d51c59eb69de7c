"""A Parquet source's classes, and the labels and images of its training and test rows."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from adsh_prg.data.dataset import MAX_CLASSES, UNLABELED
from adsh_prg.data.folders.problems import Problems
from adsh_prg.data.labels.classes import Label
from adsh_prg.data.labels.columns import Columns
from adsh_prg.data.labels.odd_classes import odd_classes
from adsh_prg.data.parts import SCORED, are_parts
from adsh_prg.data.settings import flag
from adsh_prg.data.sources.parquet.files import parts_of
from adsh_prg.data.sources.parquet.shard import Shard
from adsh_prg.errors import UserError


class Part(NamedTuple):
    shards: list[Shard]
    labels: np.ndarray  # [N] positions in the class names, or UNLABELED

    def images(self) -> Iterator[tuple[str, bytes]]:
        return itertools.chain.from_iterable(shard.images() for shard in self.shards)

    def cells(self, column: str) -> Iterator[str]:
        return itertools.chain.from_iterable(shard.cells(column) for shard in self.shards)


class Contents:
    """Making one reads the labels. The classes are in the order of the schema, or else sorted."""

    def __init__(self, source: str, columns: Columns) -> None:
        self._source, self._numbers = source, dict[str, int]()  # in the order of their meeting
        shards = {
            part: [Shard.open(path, columns) for path in paths]
            for part, paths in parts_of(source).items()
        }
        pool, self.warnings = shards.get("pool", []), list[str]()
        hidden = (np.full_like(self._encoded([shard]), UNLABELED) for shard in pool)
        labels = np.concatenate([self._encoded(shards["train"]), *hidden])
        if not len(labels):
            raise UserError(f"{source} has no row for training")
        self.parts = {"train": Part(shards["train"] + pool, labels)}
        for name in (name for name in SCORED if name in shards):
            labels = self._encoded(shards[name])
            if "test" in self.parts:
                self.warnings.append(f"{source}: its {name} part is not used")
            elif not len(labels) or UNLABELED in labels:
                self.warnings.append(f"{source}: its {name} part lacks labels, and is not used")
            else:
                self.parts["test"] = Part(shards[name], labels)
        self.class_names = self._renumbered(shards["train"][0].class_names)

    def require_plain(self) -> None:
        """The rules for a folder's labels settle what this refuses, once a field asks for them."""
        train, first = self.parts["train"], self.parts["train"].shards[0]
        if not first.label_column:
            columns = f"among {first.other_columns}; name it with data.label_column"
            raise UserError(f"{first.path} has no column of labels {columns}")
        problems = Problems()
        for column in first.other_columns:
            if are_parts(train.cells(column)):
                split = f"to split the images by it, give {flag('split_column', column, False)}"
                problems.doubt(f"the column {column!r} names parts; {split}", column)
        if first.class_names is None:  # Those in a schema are meant.
            names = [Label(name, first.path.name) for name in self.class_names]
            for name, detail in odd_classes([names[k] for k in train.labels if k >= 0], ()):
                problems.doubt(detail, name)
        problems.raise_any(self._source)

    def _encoded(self, shards: list[Shard]) -> np.ndarray:
        def number(label: str) -> int:
            if len(self._numbers) > MAX_CLASSES:
                raise UserError(f"{self._source} has more than {MAX_CLASSES:,} classes")
            return self._numbers.setdefault(label, len(self._numbers)) if label else UNLABELED

        return np.fromiter((number(x) for shard in shards for x in shard.labels()), np.int32)

    def _renumbered(self, in_schema: list[str] | None) -> list[str]:
        if in_schema and len(set(in_schema)) < len(in_schema):
            repeated = next(name for name in in_schema if in_schema.count(name) > 1)
            raise UserError(f"{self._source} has two classes that are called {repeated!r}")
        met = list(self._numbers)
        used = {met[at] for x in self.parts.values() for at in np.unique(x.labels) if at >= 0}
        places = {str(name): at for at, name in enumerate(in_schema or ())}
        names = sorted(used, key=lambda name: name.zfill(20) if name.isdecimal() else name)
        names.sort(key=lambda name: places.get(name, len(places)))
        new = {name: number for number, name in enumerate(names)}
        numbers = np.array([*(new.get(name, UNLABELED) for name in met), UNLABELED], np.int32)
        self.parts = {key: x._replace(labels=numbers[x.labels]) for key, x in self.parts.items()}
        return names
