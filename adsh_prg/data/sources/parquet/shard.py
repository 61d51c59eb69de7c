"""Reads one Parquet file, a few rows at a time."""

import contextlib
import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import pyarrow
import pyarrow.parquet

from adsh_prg.data.labels.columns import LABEL_NAMES, Columns, missing, named, only
from adsh_prg.data.labels.odd_classes import means_no_label
from adsh_prg.data.labels.several import ONE_CLASS
from adsh_prg.errors import UserError

_ROWS_AT_ONCE, _BUFFER_BYTES = 64, 2**20


@dataclasses.dataclass(frozen=True)
class Shard:
    path: Path
    image_column: str
    label_column: str  # empty if it has none
    class_names: list[str] | None  # by number, where the schema has them
    other_columns: list[str]  # of text or whole numbers, such as a split or a group

    @classmethod
    def open(cls, path: Path, given: Columns) -> Self:
        with _opened(path) as file:
            schema = file.schema_arrow
        header, features = schema.names, _features(schema)
        images = [at for at, field in enumerate(schema) if _holds_images(field.type)]
        if given.path:
            images = [at for at in named(header, given.path) if at in images]
        if not images:
            wanted = f"column {given.path!r}" if given.path else "column"
            raise UserError(f"{path} has no {wanted} of images among {header}")
        labels = named(header, given.label, LABEL_NAMES)
        if given.label and not labels:
            raise missing(path, header, "label", given.label)
        labels = labels or [at for at, name in enumerate(header) if "names" in features[name]]
        label = header[only(path, header, labels, "label")] if labels else ""
        if label and pyarrow.types.is_nested(schema.field(label).type):
            raise UserError(f"{path}: column {label!r} holds several labels, and {ONE_CLASS}")
        names = features[label].get("names") if label else None
        if not (names is None or _are_names(names)):
            raise UserError(f"{path} is damaged: the classes of column {label!r} are no names")
        taken = {*named(header, "", LABEL_NAMES), *named(header, "path"), *labels}
        others = [x.name for at, x in enumerate(schema) if at not in taken and _is_plain(x.type)]
        return cls(path, header[only(path, header, images, "path")], label, names, others)

    def labels(self) -> Iterator[str]:
        """Empty for an unlabelled row."""
        for row, value in enumerate(self._values(self.label_column or self.image_column)):
            if not self.label_column or value in (None, -1, "") or value != value:
                yield ""
            elif isinstance(value, float) and not value.is_integer():
                raise UserError(f"{self.path} row {row} has the label {value}, which is no class")
            elif self.class_names is None:
                text = str(int(value) if isinstance(value, float) else value)
                yield "" if means_no_label(text) else text
            elif value in range(len(self.class_names)):
                yield str(self.class_names[int(value)])
            else:
                count = len(self.class_names)
                raise UserError(f"{self.path} row {row} has the label {value}, of {count} classes")

    def images(self) -> Iterator[tuple[str, bytes]]:
        """Each one's file name, which may be empty, and its content."""
        for row, value in enumerate(self._values(self.image_column)):
            fields = value if isinstance(value, dict) else {"bytes": value}
            if not fields["bytes"]:
                raise UserError(
                    f"{self.path} row {row} holds no image, or only its path; write the file with "
                    "push_to_hub, or with datasets.table.embed_table_storage"
                )
            yield fields.get("path") or "", fields["bytes"]

    def cells(self, column: str) -> Iterator[str]:
        """Empty if it lacks that column."""
        values = (
            self._values(column) if column in self.other_columns else ("" for _ in self.labels())
        )
        return ("" if value is None else str(value) for value in values)

    def _values(self, column: str) -> Iterator[Any]:
        with _opened(self.path) as file:
            for batch in file.iter_batches(_ROWS_AT_ONCE, columns=[column], use_threads=False):
                yield from batch.column(0).to_pylist()


def has_images(path: Path) -> bool | None:
    """None for a damaged file."""
    with contextlib.suppress(UserError), _opened(path) as file:
        return any(_holds_images(field.type) for field in file.schema_arrow)
    return None


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file:
            yield file
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        reason = str(error).partition("\n")[0]
        raise UserError(f"{path} is damaged, or is no Parquet file ({reason})") from error


def _are_names(names: Any) -> bool:
    return isinstance(names, list) and all(isinstance(name, str | int) for name in names)


def _is_plain(kind: Any) -> bool:
    tests = pyarrow.types.is_string, pyarrow.types.is_large_string, pyarrow.types.is_integer
    return any(test(kind) for test in tests)


def _holds_images(kind: Any) -> bool:
    if pyarrow.types.is_struct(kind) and kind.get_field_index("bytes") >= 0:
        kind = kind.field("bytes").type
    return bool(pyarrow.types.is_binary(kind) or pyarrow.types.is_large_binary(kind))


def _features(schema: Any) -> dict[str, dict[str, Any]]:
    """What `datasets` says of each column."""
    described: dict[str, Any] = {}
    with contextlib.suppress(ValueError, TypeError, KeyError):
        described = dict(json.loads(schema.metadata[b"huggingface"])["info"]["features"])
    found = {name: described.get(name) for name in schema.names}
    return {name: each if isinstance(each, dict) else {} for name, each in found.items()}
