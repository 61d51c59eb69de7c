"""This package's encoder, as `embed` runs it with an empty cache."""

import platform
import tempfile
from pathlib import Path
from typing import Any

import jax
import numpy as np

from adsh_prg import process
from adsh_prg.data.images.frame import Frame
from adsh_prg.features.encoder import Encoder
from adsh_prg.features.store import FeatureStore
from benchmarks import parts, worker


def main(weights: str, photos: str, output: str, dtype: str) -> None:
    process.keep_freed_memory()
    encoder = Encoder.find(weights, Frame(), dtype)
    names = sorted(path.name for path in Path(photos).iterdir())

    def take_steps(count: int) -> None:
        for _ in range(count):
            with tempfile.TemporaryDirectory() as cache:
                found = FeatureStore(Path(cache), encoder).load(Path(photos), names, encoder.frame)
        np.save(output, found.inputs)

    def describe() -> dict[str, Any]:
        software = f"Python {platform.python_version()}, JAX {jax.__version__}"
        return {"software": software, "device": jax.devices()[0].device_kind, "dtype": dtype}

    def measure() -> dict[str, Any]:
        features, variables = encoder.program()
        example = np.zeros((1, *encoder.frame.shape), np.uint8)
        flops = parts.product_flops(features, variables, example)
        return {"flops": flops, "peak_flops": parts.peak_flops(dtype)}

    worker.serve(take_steps, describe, measure)


if __name__ == "__main__":
    main(**worker.job())
