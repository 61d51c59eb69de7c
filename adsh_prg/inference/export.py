"""One file that runs with nothing of this package: a JAX export, or ONNX."""

import json
from pathlib import Path

import jax
import numpy as np

from adsh_prg.files import replacing
from adsh_prg.inference.predictor import Predictor

FORMAT_VERSION = 1
SUFFIXES = (".onnx", ".jax", ".bin")
PLATFORMS = ("cpu", "cuda", "rocm", "tpu")


def write_export(predictor: Predictor, output: Path) -> None:
    """The program maps raw inputs to their probabilities, and carries its own description."""
    probabilities, batch = predictor.whole_program()
    description = {
        "format_version": FORMAT_VERSION,
        "class_names": list(predictor.class_names),
        "input_shape": list(batch.shape[1:]),
        "fit": predictor.config.data.fit if batch.ndim > 2 else None,
        "resample": predictor.frame.resample if batch.ndim > 2 else None,
        "window": list(predictor.config.data.window) or None,
    }

    def classify(inputs: jax.Array) -> dict[str, jax.Array | np.ndarray]:
        return {
            "probabilities": probabilities(inputs),
            "metadata": np.frombuffer(json.dumps(description).encode(), np.uint8),
        }

    if output.suffix.lower() == ".onnx":
        from adsh_prg.inference.onnx_graph import to_onnx

        metadata = {key: json.dumps(value) for key, value in description.items()}
        content = to_onnx(probabilities, batch, metadata).SerializeToString()
    else:
        # Otherwise a GPU or a TPU would round the factors of each product.
        with jax.default_matmul_precision("highest"):
            content = jax.export.export(jax.jit(classify), platforms=PLATFORMS)(batch).serialize()
    with replacing(output) as file:
        file.write(content)
