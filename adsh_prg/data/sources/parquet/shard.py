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
from adsh_prg.data.labels.several import ONE_CLASS
from adsh_prg.errors import UserError

_ROWS_AT_ONCE, _BUFFER_BYTES = 64, 2**20


@dataclasses.dataclass(frozen=True)
class Shard:
    path: Path
    image_column: str
    label_column: str  # empty if it has none
    class_names: list[str] | None  # by number, where the schema has them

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
        return cls(path, header[only(path, header, images, "path")], label, names)

    def labels(self) -> Iterator[str]:
        """Empty for an unlabelled row."""
        for row, value in enumerate(self._values(self.label_column or self.image_column)):
            if not self.label_column or value in (None, -1, "") or value != value:
                yield ""
            elif isinstance(value, float) and not value.is_integer():
                raise UserError(f"{self.path} row {row} has the label {value}, which is no class")
            elif self.class_names is None:
                yield str(int(value) if isinstance(value, float) else value)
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

    def _values(self, column: str) -> Iterator[Any]:
        with _opened(self.path) as file:
            for batch in file.iter_batches(_ROWS_AT_ONCE, columns=[column], use_threads=False):
                yield from batch.column(0).to_pylist()


def has_images(path: Path) -> bool:
    with contextlib.suppress(UserError), _opened(path) as file:
        return any(_holds_images(field.type) for field in file.schema_arrow)
    return False


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file:
            yield file
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        reason = str(error).partition("\n")[0]
        raise UserError(f"{path} is damaged, or is no Parquet file ({reason})") from error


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
