"""Puts a Parquet source into the cache: as arrays to train on, or as files for an encoder."""

import hashlib
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image

from adsh_prg.data import cache
from adsh_prg.data.dataset import Dataset
from adsh_prg.data.images.files import SUFFIXES, UnreadableImage, decode_chunks, frame_for_files
from adsh_prg.data.images.frame import Frame
from adsh_prg.data.labels.columns import Columns
from adsh_prg.data.sources.parquet.contents import Contents, Part
from adsh_prg.data.sources.parquet.files import identity
from adsh_prg.errors import UserError
from adsh_prg.progress import logger, reported
from adsh_prg.spreadsheet import table_rows

TRAINING_LABELS = "train.csv"
_SAMPLE = 64  # images whose sizes decide the frame


def load_parquet(
    source: str, cache_root: Path, columns: Columns, frame: Frame, default_side: int
) -> Dataset:
    def build(draft: Path) -> None:
        logger.info(f"Decoding {source} into {cache_root}; this happens once.")
        contents = Contents(source, columns)
        contents.require_plain()
        train, test = contents.parts["train"], contents.parts.get("test")
        if test and len(unlearnt := np.setdiff1d(test.labels, train.labels)):
            name = contents.class_names[unlearnt[0]]
            raise UserError(f"{source} has test images of {name!r}, and no training label of it")
        sample = [content for _, content in itertools.islice(train.images(), _SAMPLE)]
        complete = frame_for_files(frame, sample, default_side)
        for name, part in contents.parts.items():
            cache.write_part(draft, name, _decoded(part, complete), part.labels)
        cache.finish(draft, contents.class_names, contents.warnings)

    size = frame.suffix + ("" if frame.height else f"-s{default_side}")
    return cache.cached(_entry(source, cache_root, columns, size), build)


def unpacked(source: str, cache_root: Path, columns: Columns) -> Path:
    """A folder with train/ and test/, and a label file for each."""

    def build(draft: Path) -> None:
        logger.info(f"Unpacking {source} into {cache_root}; this happens once.")
        contents = Contents(source, columns)
        for warning in contents.warnings:
            logger.warning(warning)
        shards = (shard for part in contents.parts.values() for shard in part.shards)
        cache.require_space(draft, sum(shard.path.stat().st_size for shard in shards))
        for name, part in contents.parts.items():
            _unpack(part, draft / name, [*contents.class_names, ""])

    entry = _entry(source, cache_root, columns, "-files")
    cache.build_once(entry, build)
    return entry


def _entry(source: str, cache_root: Path, columns: Columns, suffix: str) -> Path:
    chosen = hashlib.sha256(repr(columns[:2]).encode()).hexdigest()[:8]
    return cache_root / "parquet" / f"v1-{identity(source)}-{chosen}{suffix}"


def _decoded(part: Part, frame: Frame) -> Iterator[np.ndarray]:
    with reported(len(part.labels), "image", "decoding") as advance:
        for shard in part.shards:
            rows = itertools.count()
            for chunk in decode_chunks((content for _, content in shard.images()), frame):
                pixels = []
                for picture, row in zip(chunk, rows, strict=False):
                    if isinstance(picture, UnreadableImage):
                        raise UserError(f"{shard.path} row {row} cannot be read: {picture}")
                    pixels.append(picture.pixels)
                advance(len(chunk))
                yield np.array(pixels)


def _unpack(part: Part, folder: Path, names: list[str]) -> None:
    folder.mkdir()
    with table_rows(folder.with_suffix(".csv")) as write:
        others = {name: part.cells(name) for name in part.shards[0].other_columns}
        write(["path", "label", *others])
        for row, (path, content) in enumerate(part.images()):
            own = PurePosixPath(re.sub(r"[^\w./-]", "_", path.replace("\\", "/")))
            suffix = own.suffix if own.suffix.lower() in SUFFIXES else _suffix_of(content)
            # The row comes first, so that the files have the rows' order, and no two one name.
            name = f"{row:07}_{own.stem[:50]}".rstrip("_") + suffix
            (folder / name).write_bytes(content)
            write([f"{folder.name}/{name}", names[part.labels[row]], *map(next, others.values())])


def _suffix_of(content: bytes) -> str:
    """Any will do for one that cannot be read, since a file is decoded by its content."""
    try:
        suffix = f".{Image.open(io.BytesIO(content)).format}".lower()
    except (OSError, Image.DecompressionBombError):
        suffix = ""
    return suffix if suffix in SUFFIXES else ".png"
