"""An `.npz` with `x_train`, `y_train` and maybe `x_test`, `y_test`, `y_pool` and `class_names`."""

import collections
import hashlib
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from adsh_prg.data import cache
from adsh_prg.data.dataset import Dataset, chunks
from adsh_prg.data.images.frame import Frame
from adsh_prg.data.sources.arrays import (
    check_shape,
    converted,
    encode_labels,
    pixel_scale,
    whole_labels,
)
from adsh_prg.data.sources.pool_labels import true_labels
from adsh_prg.errors import UserError

_ARRAYS = ("x_train", "y_train", "x_test", "y_test", "class_names")
_OF_MEDMNIST = {
    f"{part}_{kind}": f"{axis}_{part}"
    for part in ("train", "test")
    for kind, axis in (("images", "x"), ("labels", "y"))
}


def load_npz(path: Path, cache_root: Path, frame: Frame) -> Dataset:
    with open(path, "rb") as file:
        name = hashlib.file_digest(file, "sha256").hexdigest()[:24]
    try:
        with zipfile.ZipFile(path) as archive:
            # An entry of version 2 has passed over y_pool.
            version = 3 if "y_pool" in _used_arrays(archive) else 2
        entry = cache_root / "npz" / f"v{version}-{name}{frame.suffix}"
        return cache.cached(entry, lambda draft: _build(draft, path, frame))
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise UserError(f"{path} is damaged, or is no .npz file ({error})") from error
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def _used_arrays(archive: zipfile.ZipFile) -> set[str]:
    """Beside an `x_pool`, which is not used, `y_pool` is not about the rows of `x_train`."""
    names = set(_names_in(archive).values())
    return names & {*_ARRAYS} if "x_pool" in names else names & {*_ARRAYS, "y_pool"}


def _names_in(archive: zipfile.ZipFile) -> dict[str, str]:
    """Ours, by member. They stand in for MedMNIST's."""
    names = {member: member.removesuffix(".npy") for member in archive.namelist()}
    if "x_train" in names.values():
        return names
    return {member: _OF_MEDMNIST.get(name, name) for member, name in names.items()}


def _build(draft: Path, path: Path, frame: Frame) -> None:
    unpacked = draft / "unpacked"
    _convert(*_unpack(path, unpacked), draft, frame)
    shutil.rmtree(unpacked)  # only now, since Windows deletes no file that is still mapped


def _convert(arrays: dict[str, np.ndarray], unused: list[str], draft: Path, frame: Frame) -> None:
    parts = ["train", "test"] if {"x_test", "y_test"} & set(arrays) else ["train"]
    for name in (f"{axis}_{part}" for part in parts for axis in "xy"):
        if name not in arrays:
            present = ", ".join([*arrays, *unused]) or "none"
            raise UserError(f"it has no array {name} (it has {present})")

    inputs = {f"x_{part}": arrays[f"x_{part}"] for part in parts}
    shapes = {name: check_shape(name, array) for name, array in inputs.items()}
    if len(set(shapes.values())) > 1:
        raise UserError(f"the examples differ in shape: {shapes}")
    given = {
        part: whole_labels(f"y_{part}", arrays[f"y_{part}"], len(inputs[f"x_{part}"]))
        for part in parts
    }
    labels, class_names = encode_labels(given, arrays.get("class_names"))
    if "y_pool" in arrays:
        cache.write_truth(draft, true_labels(arrays["y_pool"], given["train"]))
    scale = pixel_scale("x_train", inputs["x_train"], frame)
    for part in parts:
        name = f"x_{part}"
        own = scale if part == "train" else pixel_scale(name, inputs[name], frame, scale)
        cache.write_part(draft, part, converted(name, inputs[name], frame, own), labels[part])

    warnings = []
    if unused:
        warnings.append(
            f"the .npz's {', '.join(unused)} are not used: add unlabelled rows to x_train with "
            "-1 in y_train, and name what is to be scored x_test and y_test"
        )
    if shared := _shared_rows(draft) if "test" in parts else 0:
        warnings.append(
            f"{shared:,} row(s) of x_test are also in x_train, which flatters the score"
        )
    cache.finish(draft, class_names, warnings, scale)


def _shared_rows(draft: Path) -> int:
    def hashes(part: str) -> Iterator[bytes]:
        inputs = np.load(draft / f"{part}_inputs.npy", mmap_mode="r")
        return (hashlib.sha256(row).digest() for chunk in chunks(inputs) for row in chunk)

    test = collections.Counter(hashes("test"))
    return sum(test.pop(content, 0) for content in hashes("train"))


def _unpack(path: Path, folder: Path) -> tuple[dict[str, np.ndarray], list[str]]:
    """The arrays that are used, and the names of the others.

    They go through the disk, so that a set larger than memory works too.
    """
    arrays, unused = {}, []
    with zipfile.ZipFile(path) as archive:
        used = _used_arrays(archive)
        cache.require_space(folder.parent, 2 * sum(item.file_size for item in archive.infolist()))
        for member, name in _names_in(archive).items():
            if name not in used:
                unused.append(name)
                continue
            try:
                arrays[name] = np.load(archive.extract(member, folder), mmap_mode="r")
            except ValueError as error:
                raise UserError(
                    f"{name} is not a plain array; Python objects are never loaded ({error})"
                ) from error
    return arrays, unused
