"""The one form that every source is read into."""

import dataclasses
import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from adsh_prg.errors import UserError

UNLABELED = -1
STRANGER = -2  # as a true class: an image of none of the classes
MAX_CLASSES = 10_000  # several K × K matrices live on the device
_CHUNK_BYTES = 2**25


@dataclasses.dataclass(frozen=True)
class Rows:
    """Some rows of a (usually memory-mapped) array, read only when they are indexed."""

    array: "np.ndarray | Rows"
    rows: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.rows), *self.array.shape[1:])

    @property
    def dtype(self) -> np.dtype:
        return self.array.dtype

    @property
    def nbytes(self) -> int:
        return len(self.rows) * self.array[:1].nbytes

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> np.ndarray:
        return self.array[self.rows[index]]


Inputs = np.ndarray | Rows


@dataclasses.dataclass(frozen=True)
class Examples:
    inputs: Inputs  # [N, H, W, 1 or 3] uint8, or [N, features] float32
    labels: np.ndarray  # [N] int32 positions in the class names, or UNLABELED
    names: Sequence[str] | None = None  # [N] paths below the source folder
    groups: np.ndarray | None = None  # [N] examples with one number are held out together
    group_names: Sequence[str | None] | None = None  # [N] as the label files give them
    copies: np.ndarray | None = None  # [N] near copies share a number, across training and test too
    truth: np.ndarray | None = None  # [N] true classes or STRANGER, where the labels hide some
    looks: np.ndarray | None = None  # [N, side, side] small grey pictures, for a project's photos

    @property
    def true_labels(self) -> np.ndarray:
        """For the diagnostics alone. UNLABELED is a class that is not known."""
        return self.labels if self.truth is None else self.truth

    def subset(self, rows: np.ndarray) -> "Examples":
        groups = None if self.groups is None else self.groups[rows]
        names = self.names and [self.names[row] for row in rows]
        return Examples(Rows(self.inputs, rows), self.labels[rows], names, groups)


class Check(NamedTuple):
    """How a photo was drawn, whose label judges the model and never trains it."""

    weight: float  # the inverse of its chance, where 1 is usual
    is_uniform: bool  # False if it topped up a rare class


@dataclasses.dataclass(frozen=True)
class Dataset:
    train: Examples
    test: Examples | None
    class_names: tuple[str, ...]
    content_digest: str  # of the inputs, wherever they are stored
    skipped: Mapping[str, str] = dataclasses.field(default_factory=dict)  # path -> reason
    pixel_scale: int = 0  # what brought an array of floats to 0..255; 0 for any other source
    encoder: str = ""  # the identity of the encoder whose features the inputs are
    encoder_name: str = ""  # with the revision on the Hub
    # Words for each class, by name, where the encoder can match them with images.
    descriptions: Mapping[str, str] = dataclasses.field(default_factory=dict)
    decisions: Any = None  # what a label journal changed, as JSON can hold it
    checks: Mapping[str, Check] = dataclasses.field(default_factory=dict)  # by path
    pool_only: np.ndarray | None = None  # the training rows of the classes in `split.strangers`
    has_class_folders: bool = False  # whether subfolders gave any label

    def require_classes(self) -> None:
        if not 2 <= len(self.class_names) <= MAX_CLASSES:
            raise UserError(
                f"the data has labels for {len(self.class_names):,} class(es); "
                f"training needs 2 to {MAX_CLASSES:,}"
            )

    @property
    def holds_vectors(self) -> bool:
        return len(self.train.inputs.shape) == 2

    @property
    def fingerprint(self) -> str:
        """Identifies the inputs, the labels and the class names."""
        labels = [part.labels.astype("<i4") for part in (self.train, self.test) if part]
        header = json.dumps([self.content_digest + self.encoder, self.class_names]).encode()
        return digest([np.frombuffer(header, np.uint8), *labels])


def chunks(array: Inputs, row_bytes: int = 1) -> Iterator[np.ndarray]:
    """Consecutive slices that fit in memory, even if each row grows to `row_bytes`."""
    length = max(1, _CHUNK_BYTES // max(1, row_bytes, array[:1].nbytes))
    for start in range(0, len(array), length):
        yield array[start : start + length]


def digest(arrays: Iterable[Inputs]) -> str:
    hasher = hashlib.sha256()
    for array in arrays:
        hasher.update(f"{array.dtype.str}{array.shape}".encode())
        for chunk in chunks(array):
            hasher.update(np.ascontiguousarray(chunk).data)
    return hasher.hexdigest()


def first_copies(inputs: Inputs, rows: np.ndarray) -> np.ndarray:
    """[N] positions: for each of `rows` the first of them with its content, elsewhere its own."""
    firsts, first_with = np.arange(len(inputs)), dict[bytes, int]()
    for row in rows:
        firsts[row] = first_with.setdefault(hashlib.sha256(inputs[row].tobytes()).digest(), row)
    return firsts


def one_of_each(numbers: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Of those `rows` that share a number in `numbers` [N], the first. They are sorted."""
    return np.sort(rows[np.unique(numbers[rows], return_index=True)[1]])


def copies_of(examples: Examples) -> np.ndarray:
    """[N] a number that copies share. Without an encoder, only identical examples do."""
    if examples.copies is not None:
        return examples.copies
    return first_copies(examples.inputs, np.arange(len(examples.labels)))


def groups_of(examples: Examples) -> np.ndarray:
    """[N] numbers. Where the source has no groups, the copies of a labelled example form one."""
    if examples.groups is not None:
        return examples.groups
    return first_copies(examples.inputs, np.flatnonzero(examples.labels != UNLABELED))


def in_memory(
    train: Examples, test: Examples | None, class_names: Sequence[str], pixel_scale: int = 0
) -> Dataset:
    content = digest(part.inputs for part in (train, test) if part)
    return Dataset(train, test, tuple(class_names), content, pixel_scale=pixel_scale)
