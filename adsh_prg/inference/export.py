"""One file that runs with nothing of this package: a JAX export, or ONNX."""

import json
from pathlib import Path
from typing import Any

import jax
import numpy as np
from PIL import Image

from adsh_prg.errors import UserError
from adsh_prg.files import replacing
from adsh_prg.inference.predictor import Predictor
from adsh_prg.inference.promise import NO_PROMISE, Promise
from adsh_prg.inference.unknown import Unknown
from adsh_prg.progress import logger

FORMAT_VERSION = 1
SUFFIXES = (".onnx", ".jax", ".bin")
PLATFORMS = ("cpu", "cuda", "rocm", "tpu")
_LARGEST_FILE = 2**31 - 2**26  # bytes, for protobuf and flatbuffers alike, less room for the graph
_KEPT_SHARES = (0.8, 0.9, 0.95, 0.99)  # of familiar images, for which the file names a cut-off


def write_export(
    predictor: Predictor,
    output: Path,
    unknown: Unknown | None = None,
    promise: Promise = NO_PROMISE,
    float_input: bool = False,
) -> None:
    """The program maps raw inputs to their probabilities, and carries its own description.

    With `unknown` it gives their familiarity too, and with a `promise` what that marks. With
    `float_input`, its pixels are float32, from 0 to 255 still.
    """
    wanted = {
        "familiarity": unknown,
        "accepted": promise.accepted_from,
        "flagged": promise.flagged_from,
    }
    names = ["probabilities", *(name for name, part in wanted.items() if part is not None)]

    def further(inputs: jax.Array, probabilities: jax.Array) -> list[jax.Array]:
        outputs = [unknown.traced_familiarity(predictor, inputs, probabilities)] if unknown else []
        if promise.accepted_from is not None:
            accepted = promise.accepted(probabilities)
            outputs.append(accepted & (outputs[0] >= unknown.cutoff) if unknown else accepted)
        if promise.flagged_from is not None:
            outputs.append(promise.flagged(probabilities))
        return outputs

    program, batch = predictor.whole_program(further)
    if float_input:
        batch = jax.ShapeDtypeStruct(batch.shape, np.float32)
    size = sum(constant.nbytes for constant in jax.make_jaxpr(program)(batch).consts)
    if size > _LARGEST_FILE:
        raise UserError(
            f"this model has {size / 1e9:.1f} GB of weights, and either format holds "
            f"{_LARGEST_FILE / 1e9:.1f}; fit it with fewer or smaller encoders"
        )
    description = _description(predictor, batch)
    if promise.accepted_from is not None:
        description["accepted_from"] = promise.accepted_from
    if promise.flagged_from is not None:
        each = zip(predictor.class_names, promise.flagged_from.tolist(), strict=True)
        description["flagged_from"] = {name: least for name, least in each if least <= 1}
    if unknown:
        cutoffs = {str(keep): unknown.references.cutoff(keep) for keep in _KEPT_SHARES}
        description["familiarity_cutoffs"] = cutoffs
        logger.warning(
            f"this file holds the features of {len(unknown.references.vectors):,} training "
            "images, from which something of them can be reconstructed; share it as you would those"
        )

    def with_metadata(inputs: jax.Array) -> dict[str, Any]:
        outputs = dict(zip(names, jax.tree.leaves(program(inputs)), strict=True))
        return outputs | {"metadata": np.frombuffer(json.dumps(description).encode(), np.uint8)}

    if output.suffix.lower() == ".onnx":
        from adsh_prg.inference.onnx_graph import to_onnx

        metadata = {key: json.dumps(value) for key, value in description.items()}
        content = to_onnx(program, batch, metadata, names).SerializeToString()
    else:
        # Otherwise a GPU or a TPU would round the factors of each product.
        with jax.default_matmul_precision("highest"):
            exported = jax.export.export(jax.jit(with_metadata), platforms=PLATFORMS)(batch)
        content = exported.serialize()
    with replacing(output) as file:
        file.write(content)


def _description(predictor: Predictor, batch: jax.ShapeDtypeStruct) -> dict[str, Any]:
    fit = resample = None
    if batch.ndim > 2:
        fit = predictor.record.inputs.data.fit
        resample = Image.Resampling[predictor.frame.resample.upper()].value
    return {
        "format_version": FORMAT_VERSION,
        "class_names": list(predictor.class_names),
        "input_shape": list(batch.shape[1:]),
        "fit": fit,
        "resample": resample,
        "window": list(predictor.record.inputs.data.window) or None,
    }
