"""Thumbnails for the report: typical images of each class, and the most confident mistakes."""

import contextlib
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageOps

from adsh_prg.data.dataset import Dataset, Examples, Inputs
from adsh_prg.data.images.files import UnreadableImage, read_preview
from adsh_prg.data.randomness import stream
from adsh_prg.data.sources.settings import DataSettings
from adsh_prg.data.splits.checks import CheckRows
from adsh_prg.data.splits.protocols import Split
from adsh_prg.runs.results.scored import Scored, some_scored

_SAMPLE, _SIDE = 512, 112
_PER_CLASS, _MOST_CLASSES, _MISTAKES = 6, 30, 24


def gallery(
    data: DataSettings,
    dataset: Dataset,
    split: Split,
    logits_of: Callable[[Inputs], np.ndarray],
    scored: Scored | None = None,
) -> dict[str, np.ndarray]:
    """`truth` is −1 for the typical images. Vectors without files have no gallery.

    Without `scored`, the mistakes are among some of the split's scored examples.
    """
    if dataset.holds_vectors and not dataset.train.names:
        return {}
    # A check is labelled blind, so no guess is shown for one.
    seen = np.setdiff1d(np.union1d(split.labeled, split.pool), CheckRows.of(dataset).waiting)
    sample = dataset.train.subset(np.sort(stream(0, "gallery").permutation(seen)[:_SAMPLE]))
    best, margins = _best(logits_of(sample.inputs))
    shown = []
    for label in np.argsort(np.negative(split.label_counts(dataset)))[:_MOST_CLASSES]:
        rows = np.flatnonzero(best == label)
        shown += [(sample, row, -1, label) for row in rows[np.argsort(-margins[rows])][:_PER_CLASS]]

    if scored := scored or some_scored(dataset, split, logits_of, _SAMPLE):
        examples, (best, margins) = scored.examples, _best(scored.logits)
        wrong = [row for row in np.argsort(-margins) if best[row] != examples.labels[row]]
        shown += [(examples, row, examples.labels[row], best[row]) for row in wrong[:_MISTAKES]]
    return {
        "pixels": np.array([_thumbnail(data, part, row) for part, row, _, _ in shown]),
        "truth": np.array([truth for _, _, truth, _ in shown]),
        "guess": np.array([guess for _, _, _, guess in shown]),
    }


def _best(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    second, first = np.sort(logits)[:, -2:].T
    return logits.argmax(1), first - second


def _thumbnail(data: DataSettings, examples: Examples, row: int) -> np.ndarray:
    image = Image.new("RGB", (1, 1), "grey")
    if examples.names:
        with contextlib.suppress(UnreadableImage):  # It has gone since it was read.
            image = read_preview(data.photo_folder / examples.names[row], data.window, 2 * _SIDE)
    else:
        pixels = examples.inputs[row]
        image = Image.fromarray(np.broadcast_to(pixels, (*pixels.shape[:2], 3)))
    return np.asarray(ImageOps.fit(image, (_SIDE, _SIDE)))
