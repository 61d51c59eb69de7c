"""One file that `jax.export.deserialize` opens, with nothing of this package."""

import json
from pathlib import Path

import jax
import numpy as np

from adsh_prg.files import replacing
from adsh_prg.run_folder import FORMAT_VERSION
from adsh_prg.training.model import Model

PLATFORMS = ("cpu", "cuda", "rocm", "tpu")


def write_export(model: Model, output: Path) -> None:
    """The program maps raw inputs to their probabilities, and returns its own description."""
    network, weights = model.network.clone(dtype=np.float32), jax.device_get(model.weights)
    reads_images = len(model.input_shape) > 1
    description = {
        "format_version": FORMAT_VERSION,
        "class_names": list(model.class_names),
        "input_shape": list(model.input_shape),
        "fit": model.config.data.fit if reads_images else None,
    }

    def classify(inputs: jax.Array) -> dict[str, jax.Array | np.ndarray]:
        return {
            "probabilities": jax.nn.softmax(weights.logits(network, inputs)),
            "metadata": np.frombuffer(json.dumps(description).encode(), np.uint8),
        }

    shape = (*jax.export.symbolic_shape("batch"), *model.input_shape)
    inputs = jax.ShapeDtypeStruct(shape, np.uint8 if reads_images else np.float32)
    exported = jax.export.export(jax.jit(classify), platforms=PLATFORMS)(inputs)
    with replacing(output) as file:
        file.write(exported.serialize())
