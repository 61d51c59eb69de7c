"""Warns of a batch that is unlike the training images."""

from collections.abc import Iterable, Iterator

import numpy as np

from adsh_prg.errors import UserError
from adsh_prg.inference.batches import Chunk
from adsh_prg.inference.predictor import Predictor
from adsh_prg.inference.unknown import Unknown
from adsh_prg.models.scaling import Whitened
from adsh_prg.probe.questions.drift import has_common_shift, has_many_unfamiliar
from adsh_prg.probe.questions.familiarity import USUAL_KEEP
from adsh_prg.progress import logger
from adsh_prg.runs.folder import RunFolder

_MOST_EXAMINED = 1024


def warning_of_drift(
    folder: RunFolder, predictor: Predictor, chunks: Iterable[Chunk]
) -> Iterator[Chunk]:
    """Hands the chunks on, and at their end examines an evenly spaced sample of them."""
    try:
        unknown = Unknown.of(folder)
    except UserError:  # A network has no references.
        yield from chunks
        return
    sample, stride, seen = np.zeros((0, *predictor.input_shape), np.float32), 1, 0
    for chunk in chunks:
        sample = np.concatenate([sample, chunk.inputs[-seen % stride :: stride]])
        seen += len(chunk.inputs)
        while len(sample) > _MOST_EXAMINED:
            sample, stride = sample[::2], 2 * stride
        yield chunk
    if len(sample) and (sign := sign_of_drift(unknown, predictor, sample)):
        logger.warning(
            f"this batch is unfamiliar: {sign}. The run's score, a promise and the counts may not "
            "hold for it. Consider adding it to the run, and label the checks that it brings"
        )


def sign_of_drift(unknown: Unknown, predictor: Predictor, inputs: np.ndarray) -> str:
    """In words, or nothing."""
    assert isinstance(predictor.scaling, Whitened)
    probabilities = np.concatenate(list(predictor.probabilities(inputs)))
    unfamiliar = int(np.sum(unknown.familiarity(predictor, inputs, probabilities) < unknown.cutoff))
    if has_many_unfamiliar(unfamiliar, len(inputs)):
        return (
            f"{unfamiliar:,} of {len(inputs):,} that were examined are unlike the training images, "
            f"where {1 - USUAL_KEEP:.0%} is usual"
        )
    residuals = unknown.references.residuals(predictor.scaling, inputs)
    if has_common_shift(residuals, probabilities.argmax(1)):
        return "its images all differ from the training images in one way, as under other light"
    return ""
