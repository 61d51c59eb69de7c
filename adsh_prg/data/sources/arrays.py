"""Checks a user's arrays, and brings them to the form of a Dataset."""

import collections
from collections.abc import Iterator, Mapping

import numpy as np

from adsh_prg.data.dataset import UNLABELED, chunks
from adsh_prg.data.images.depth import windowed
from adsh_prg.data.images.frame import Frame
from adsh_prg.data.labels.several import ONE_CLASS
from adsh_prg.errors import UserError

MAX_FEATURE = 1e18  # its square fits in float32
_WORKING_BYTES = 32  # that a feature takes while it is checked and converted


def check_shape(name: str, inputs: np.ndarray) -> tuple[int, ...]:
    """The shape of one example: [H, W, C] or [features]."""
    if inputs.dtype.kind not in "biuf":
        raise UserError(f"{name} must hold numbers, not {inputs.dtype}")
    if inputs.ndim == 2 and inputs.size:
        return inputs.shape[1:]
    shape = (*inputs.shape[1:], 1) if inputs.ndim == 3 else inputs.shape[1:]
    if not inputs.size or len(shape) != 3 or shape[-1] not in (1, 3):
        channels_first = inputs.ndim == 4 and inputs.shape[1] in (1, 3)
        hint = "; put the channels last with transpose(0, 2, 3, 1)" * channels_first
        raise UserError(
            f"{name} has shape {inputs.shape}, not [N, features], [N, H, W] or "
            f"[N, H, W, 1 or 3]{hint}"
        )
    return shape


def converted(name: str, inputs: np.ndarray, frame: Frame, scale: int) -> Iterator[np.ndarray]:
    """Chunks of float32 vectors, or of uint8 images in the `frame`, by their `pixel_scale`."""
    if inputs.ndim == 2:
        yield from _vectors(name, inputs)
        return
    for chunk in chunks(inputs, 3 * frame.height * frame.width):
        if chunk.dtype != np.uint8:
            chunk = windowed(chunk, frame.window or (0, 255 / (scale or 1)))
        yield frame.apply_to_arrays(chunk[..., None] if chunk.ndim == 3 else chunk)


def _vectors(name: str, inputs: np.ndarray) -> Iterator[np.ndarray]:
    start = 0
    for chunk in chunks(inputs, _WORKING_BYTES * inputs.shape[1]):
        wrong = np.argwhere(~(np.abs(chunk, dtype=np.float64) <= MAX_FEATURE))
        if len(wrong):
            row, column = wrong[0]
            raise UserError(
                f"{name}[{start + row}, {column}] is {chunk[row, column]}; features must be "
                f"numbers within ±{MAX_FEATURE:g}, not NaN or inf, so fill in missing values first"
            )
        start += len(chunk)
        yield chunk.astype(np.float32)


def pixel_scale(name: str, inputs: np.ndarray, frame: Frame, trained: int | None = None) -> int:
    """The factor that brings pixels to 0..255, or 0 where their type or a window settles that.

    Floats that are all 0 or 1 fit both scales, so they get the one that a model was `trained` on.
    """
    if inputs.ndim == 2 or inputs.dtype == np.uint8 or frame.window:
        return 0
    low, high, is_whole = np.inf, -np.inf, True
    for chunk in chunks(inputs):
        if not np.isfinite(chunk).all():
            raise UserError(f"{name} holds NaN or infinite values")
        low, high = min(low, float(chunk.min())), max(high, float(chunk.max()))
        is_whole &= bool((chunk == np.rint(chunk)).all())
    if low < 0 or high > (255 if is_whole else 1):
        raise UserError(
            f"{name} runs from {low:g} to {high:g}; pixels must be whole numbers from 0 to 255, "
            "or fractions from 0 to 1, unless data.window=LOW,HIGH says what black and white are"
        )
    if inputs.dtype.kind in "iu":
        return 0
    if inputs.dtype.kind == "b" or not is_whole or high != 1 or trained is None:
        return 255 if high <= 1 else 1
    if not trained:
        raise UserError(f"{name} holds only 0 and 1, out of 1 or out of 255; convert it to uint8")
    return trained


def check_unsigned(name: str, labels: np.ndarray) -> None:
    """In an unsigned array −1 wraps round, and the whole pool would become a class."""
    if labels.dtype.kind == "u":
        largest = np.iinfo(labels.dtype).max
        if largest in labels and largest - 1 not in labels:
            raise UserError(
                f"{name} is {labels.dtype} and holds {largest}, which may be a wrapped -1; "
                "convert the labels to a signed type before marking the unlabelled ones"
            )


def whole_labels(name: str, labels: np.ndarray, count: int) -> np.ndarray:
    if labels.ndim == 2 and len(labels) == count and labels.shape[1] > 1:
        raise UserError(f"{name} has shape {labels.shape}, but {ONE_CLASS}, given as its number")
    if labels.shape not in ((count,), (count, 1)):
        raise UserError(f"{name} has shape {labels.shape}, but there are {count} examples")
    if labels.dtype.kind not in "biuf":
        raise UserError(f"{name} must hold class numbers, not {labels.dtype}")
    check_unsigned(name, labels)
    labels = np.asarray(labels).reshape(count).astype(np.float64)
    wrong = ~np.isfinite(labels) | (labels != np.rint(labels)) | (labels < UNLABELED)
    if wrong.any():
        row = wrong.argmax()
        raise UserError(f"{name}[{row}] is {labels[row]:g}; use 0, 1, ..., or -1 for unlabelled")
    return labels.astype(np.int64)


def encode_labels(
    parts: Mapping[str, np.ndarray], names: np.ndarray | None
) -> tuple[dict[str, np.ndarray], list[str]]:
    """Numbers the classes that occur in "train" from 0. `names` is indexed by the given numbers."""
    classes = np.setdiff1d(parts["train"], [UNLABELED])
    if len(classes) < 2:
        raise UserError(f"y_train has labels for {len(classes)} class(es); training needs 2")
    if "test" in parts and (unknown := ~np.isin(parts["test"], classes)).any():
        row = unknown.argmax()
        raise UserError(f"y_test[{row}] is {parts['test'][row]}, which is no class of y_train")
    if names is not None and (names.ndim != 1 or len(names) <= classes[-1]):
        raise UserError(f"class_names has shape {names.shape}, but y_train goes to {classes[-1]}")
    encoded = {
        part: np.where(labels == UNLABELED, UNLABELED, np.searchsorted(classes, labels))
        for part, labels in parts.items()
    }
    used = (classes if names is None else names[classes]).astype(str).tolist()
    if repeated := [name for name, count in collections.Counter(used).items() if count > 1]:
        raise UserError(f"class_names has {repeated[0]!r} twice; give each class a name of its own")
    return encoded, used
