"""This package's step, fed as the training loop feeds it."""

import platform
from typing import Any

import jax
import numpy as np

from adsh_prg import process
from adsh_prg.config import load_config
from adsh_prg.data.dataset import Dataset, Examples
from adsh_prg.parallel.feed import Advance
from adsh_prg.training.assembly import start
from adsh_prg.training.assembly.experiment import Experiment
from adsh_prg.training.assembly.resolution import resolve
from benchmarks import parts, worker


def build(
    overrides: dict[str, Any],
    images: int = 50_000,
    classes: int = 10,
    mapped: str | None = None,
    recipe: str = "cifar10_mnar",
) -> Experiment:
    """The `recipe` on noise, held in memory or in the `mapped` .npy file."""
    if mapped:
        inputs = np.asarray(np.load(mapped, mmap_mode="r"))[:images]
        labels = np.arange(images, dtype=np.int32) % classes
    else:
        inputs, labels = worker.random_images(images, classes)
    examples = Examples(inputs, labels)
    dataset = Dataset(examples, examples, tuple(map(str, range(classes))), "noise")
    plain = {"prior_correction": False, "fade": 0, "refit": False}  # as PyTorch's side has it
    return resolve(load_config(recipe, plain | overrides), dataset=dataset)


def serve(experiment: Experiment, state: Any, advance: Advance) -> None:
    taken = 0

    def take_steps(count: int) -> None:
        nonlocal state, taken
        for step in range(taken, taken + count):
            state, _ = advance(state, step)
        taken += count
        jax.block_until_ready(state)

    def describe() -> dict[str, Any]:
        device = jax.devices()[0]
        on_device = (device.memory_stats() or {}).get("peak_bytes_in_use")
        return {
            "software": f"Python {platform.python_version()}, JAX {jax.__version__}",
            "device": device.device_kind,
            "dtype": experiment.config.dtype,
            "peak_bytes": on_device or worker.host_peak_bytes(),
            "anonymous_bytes": worker.anonymous_bytes(),
        }

    worker.serve(take_steps, describe, lambda: parts.measure(experiment, state.state))


def main() -> None:
    process.restart_with_huge_pages()
    process.keep_freed_memory()
    experiment = build(**worker.job())
    serve(experiment, start.fresh(experiment), experiment.feed())


if __name__ == "__main__":
    main()
