"""This package's step with LoRA, its views and its average, on random weights."""

from typing import Any

import jax
import numpy as np
import optax

from adsh_prg import core, methods, process
from adsh_prg.augment.views import ImageViews
from adsh_prg.inference.frozen_body import trains
from adsh_prg.models.adapters import Adapter
from adsh_prg.models.backbones import Dinov2
from adsh_prg.models.network import initial_variables
from adsh_prg.models.scaling import Standard
from benchmarks import worker


def main(side: int, batch: int, blocks: int, dtype: str) -> None:
    process.restart_with_huge_pages()
    process.keep_freed_memory()
    images, labels = worker.random_images(3 * batch, 10)
    info = methods.Info(10, 2 * batch, (1,) * 10, batch, 2 * batch, steps=100)
    module = Dinov2(10, np.dtype(dtype), input_size=side, adapter=Adapter("lora", 8, 1.0, blocks))
    views = ImageViews(num_operations=2)
    learner = core.Learner(
        module,
        methods.make("fixmatch", info),
        optax.adamw(5e-4),
        core.Views(views.weak, views.strong),
        trains=trains,
    )
    variables = initial_variables(module, images.shape[1:], np.random.RandomState(0))
    scaling = Standard.fit(lambda: [images])
    state = jax.jit(learner.init)(jax.random.key(0), images[:1], variables, scaling)
    inputs = core.Batch(images[:batch], labels[:batch], images[batch:], np.arange(2 * batch))
    inputs, step = jax.device_put(inputs), jax.jit(learner.step, donate_argnums=0)

    def take_steps(count: int) -> None:
        nonlocal state
        for _ in range(count):
            state, _ = step(state, inputs)
        jax.block_until_ready(state)

    def describe() -> dict[str, Any]:
        return {"software": f"JAX {jax.__version__}", "device": jax.devices()[0].device_kind}

    worker.serve(take_steps, describe)


if __name__ == "__main__":
    main(**worker.job())
