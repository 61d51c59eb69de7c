"""Chooses which training images are labelled and which form the pool."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from adsh_prg.data.dataset import UNLABELED, Dataset, digest
from adsh_prg.data.randomness import stream
from adsh_prg.data.splits import counts
from adsh_prg.errors import UserError
from adsh_prg.schema import COUNT, SEED, Resume, absolute, between, one_of, setting


class Split(NamedTuple):
    """Sorted positions in the training set."""

    labeled: np.ndarray
    pool: np.ndarray
    validation: np.ndarray

    @property
    def fingerprint(self) -> str:
        return digest(rows.astype("<i8") for rows in self)

    @property
    def trained_on(self) -> np.ndarray:
        """The labelled examples and the pool, sorted."""
        return np.union1d(self.labeled, self.pool)

    def label_counts(self, dataset: Dataset) -> list[int]:
        labels = dataset.train.labels[self.labeled]
        return np.bincount(labels, minlength=len(dataset.class_names)).tolist()


_POOL_SHAPES = ("all", "consistent", "uniform", "reversed", "middle", "head_tail")


@dataclasses.dataclass(frozen=True)
class SplitSettings:
    """The fields `split.*`, which choose the labels and the pool; docs/data.md explains them."""

    protocol: str = setting("given", one_of("balanced", "cadr", "budget", "long_tail", "given"))
    seed: int = setting(0, SEED, is_open=True)
    per_class: int = setting(4, COUNT)
    gamma: float = setting(20.0, COUNT)
    rounding: str = setting("up", one_of("up", "down"))
    budget: int = setting(40, COUNT)
    head_labels: int = setting(10, COUNT)
    pool_shape: str = setting("all", one_of(*_POOL_SHAPES), is_open=True)
    pool_head: int = setting(3000, COUNT)
    pool_gamma: float = setting(100.0, COUNT, is_open=True)
    strangers: tuple[str, ...] = setting(())
    labeled_in_pool: bool = setting(True)
    shuffle_classes: bool = setting(False)
    holdout: float = setting(0.0, between(0, 0.5), is_open=True)
    labeled: str = setting("", resume=Resume.FREE, settle=absolute)

    def __post_init__(self) -> None:
        if self.protocol == "given" and self.pool_shape != "all":
            raise UserError("split.pool_shape needs a split.protocol other than 'given'")

    @property
    def uses_all_labels(self) -> bool:
        return self.protocol == "given" and not self.labeled

    def automatic_values(self, seed: int) -> dict[str, Any]:
        """For the open fields that follow from the others, in a run with this `seed`."""
        shape = "consistent" if self.protocol == "long_tail" else "all"
        return {"split.seed": seed, "split.pool_shape": shape, "split.pool_gamma": self.gamma}

    def label_counts(self, num_classes: int) -> np.ndarray:
        match self.protocol:
            case "balanced":
                return np.full(num_classes, self.per_class)
            case "cadr" if self.rounding == "down":
                return counts.long_tail(num_classes, self.gamma, self.gamma)
            case "cadr":
                return counts.cadr(num_classes, self.gamma)
            case "budget":
                return counts.budget(num_classes, self.head_labels, self.budget)
            case "long_tail":
                return counts.long_tail(num_classes, self.head_labels, self.gamma)
        raise UserError(f"unknown split.protocol {self.protocol!r}")

    def pool_counts(self, num_classes: int) -> np.ndarray:
        decay = counts.ceil_decay if self.protocol == "budget" else counts.long_tail
        gamma = 1 if self.pool_shape == "uniform" else self.pool_gamma
        falling = decay(num_classes, self.pool_head, gamma)
        # As in SimPro's code, the ranks are dealt in turn to two halves of the classes.
        even, odd = falling[::2], falling[1::2]
        match self.pool_shape:
            case "reversed":
                return falling[::-1]
            case "middle":
                return np.concatenate([even[::-1], odd])
            case "head_tail":
                return np.concatenate([odd, even[::-1]])
        return falling


def make_split(
    labels: np.ndarray,
    class_names: Sequence[str],
    protocol: SplitSettings,
    validation: np.ndarray | None = None,
    pool_only: np.ndarray | None = None,
    listed: np.ndarray | None = None,
) -> Split:
    """Applies `protocol` to the training images that are not held out for `validation`.

    The rows in `pool_only` join a pool of any shape. Those that are `listed` are the labelled ones.
    """
    validation = np.zeros(0, int) if validation is None else validation
    usable = np.setdiff1d(np.arange(len(labels)), validation)
    if listed is not None:
        labeled, others = np.intersect1d(listed, usable), np.setdiff1d(usable, listed)
        pool = _draw(others, labels[others], class_names, protocol, draws_labels=False)[1]
    elif protocol.protocol == "given":
        labeled, pool = usable[labels[usable] != UNLABELED], usable
    else:
        labeled, pool = _draw(usable, labels[usable], class_names, protocol)
    if pool_only is not None:
        pool = np.union1d(pool, np.intersect1d(pool_only, usable))
    combine = np.union1d if protocol.labeled_in_pool else np.setdiff1d
    return Split(np.sort(labeled), combine(pool, labeled), validation[labels[validation] >= 0])


def _draw(
    usable: np.ndarray,
    labels: np.ndarray,
    class_names: Sequence[str],
    protocol: SplitSettings,
    draws_labels: bool = True,
) -> tuple[np.ndarray, np.ndarray]:
    num_classes = len(class_names)
    head_to_tail = np.arange(num_classes)
    if protocol.shuffle_classes:
        stream(protocol.seed, "class order").shuffle(head_to_tail)
    whole_pool = protocol.pool_shape == "all"
    label_counts = (
        protocol.label_counts(num_classes) if draws_labels else np.zeros(num_classes, int)
    )
    pool_counts = np.zeros_like(label_counts) if whole_pool else protocol.pool_counts(num_classes)

    labeled, pool = [], []
    for label, wanted, further in zip(
        head_to_tail.tolist(), label_counts, pool_counts, strict=True
    ):
        members = stream(protocol.seed, "split", label).permutation(usable[labels == label])
        subject = f"split {protocol.protocol!r}: class {class_names[label]!r}"
        if wanted < 1 and draws_labels:
            raise UserError(
                f"{subject} would get 0 labels and needs 1; "
                "raise split.head_labels or lower split.gamma"
            )
        if protocol.protocol == "budget" and wanted + further > len(members):
            further = max(0, further - wanted)
        if wanted + further > len(members):
            parts = f" ({wanted} labelled and {further} for the pool)" if further else ""
            raise UserError(
                f"{subject} needs {wanted + further} images{parts} but has {len(members)}"
            )
        labeled.append(members[:wanted])
        pool.append(members[wanted : wanted + further])
    return np.concatenate(labeled), usable if whole_pool else np.concatenate(pool)
