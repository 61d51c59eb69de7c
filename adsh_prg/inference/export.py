"""One file that `jax.export.deserialize` opens, with nothing of this package."""

import dataclasses
import json
from pathlib import Path

import jax
import numpy as np

from adsh_prg.files import replacing
from adsh_prg.inference.predictor import Predictor

FORMAT_VERSION = 1
PLATFORMS = ("cpu", "cuda", "rocm", "tpu")


def write_export(predictor: Predictor, output: Path) -> None:
    """The program maps raw inputs to their probabilities, and returns its own description."""
    probabilities, constants = predictor.program("float32")
    input_shape, features, weights = predictor.input_shape, lambda _, inputs: inputs, None
    if predictor.store:
        encoder = dataclasses.replace(predictor.store.encoder, dtype="float32")
        input_shape, (features, weights) = encoder.frame.shape, encoder.program()
    reads_images = len(input_shape) > 1
    description = {
        "format_version": FORMAT_VERSION,
        "class_names": list(predictor.class_names),
        "input_shape": list(input_shape),
        "fit": predictor.config.data.fit if reads_images else None,
        "window": list(predictor.config.data.window) or None,
    }

    def classify(inputs: jax.Array) -> dict[str, jax.Array | np.ndarray]:
        return {
            "probabilities": probabilities(constants, features(weights, inputs)),
            "metadata": np.frombuffer(json.dumps(description).encode(), np.uint8),
        }

    shape = (*jax.export.symbolic_shape("batch"), *input_shape)
    inputs = jax.ShapeDtypeStruct(shape, np.uint8 if reads_images else np.float32)
    exported = jax.export.export(jax.jit(classify), platforms=PLATFORMS)(inputs)
    with replacing(output) as file:
        file.write(exported.serialize())
