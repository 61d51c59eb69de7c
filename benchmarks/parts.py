"""The parts of a step, each compiled and timed alone, and the machine's matrix-product peak."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from adsh_prg.training.devices import AXIS
from adsh_prg.training.experiment import Experiment
from adsh_prg.training.inference import probabilities
from adsh_prg.training.state import TrainState
from adsh_prg.training.step import Batch


def seconds(function: Callable[..., Any], *arguments: Any) -> float:
    times = []
    for _ in range(4):
        start = time.perf_counter()
        jax.block_until_ready(function(*arguments))
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def flops_per_image(experiment: Experiment, state: TrainState) -> int:
    """Of a forward pass's convolutions, done directly."""
    network = experiment.learner.network.clone(dtype=jnp.bfloat16)  # which has no special path
    traced = jax.make_jaxpr(lambda x: state.live.logits(network, x))(np.zeros((1, 32, 32, 3)))
    return sum(
        2 * equation.outvars[0].aval.size * int(np.prod(equation.invars[1].aval.shape[:3]))
        for equation in traced.eqns
        if equation.primitive.name == "conv_general_dilated"
    )


def measure(experiment: Experiment, state: TrainState) -> dict[str, Any]:
    learner, info, refresh = experiment.learner, experiment.info, experiment.config.refresh
    inputs = experiment.dataset.train.inputs
    labeled, pool = np.arange(info.batch_size), np.arange(info.pool_batch_size)
    batch = jax.device_put(Batch(inputs[labeled], labeled, inputs[pool], pool, pool))
    logits = jax.random.normal(jax.random.key(0), (len(pool), info.num_classes))

    augment = jax.pmap(learner.augment, AXIS, in_axes=(None, 0))
    weak_pass = jax.jit(lambda weights, images: weights.training_pass(learner.network, images))
    update, live = jax.jit(learner.method.update), state.live
    parts = {
        "augmentation": seconds(augment, state, jax.tree.map(lambda part: part[None], batch)),
        "weak pass": seconds(weak_pass, live, batch.pool_inputs),
        "method": seconds(update, state.method, logits, batch.pool_indices, state.step),
        "optimiser and average": seconds(
            jax.jit(learner.apply), state, live.params, live.batch_stats
        ),
    }

    on_cpu = jax.default_backend() == "cpu"
    rows = np.arange(128 if on_cpu else 8192)
    views = (learner.views, 0, 0)
    per_image = seconds(
        lambda: list(probabilities(learner.network, live, inputs, rows, views))
    ) / len(rows)
    side = 2048 if on_cpu else 8192
    square = jnp.ones((side, side), experiment.config.dtype)
    passes = 3 * (len(labeled) + len(pool)) + len(pool)
    return {
        "parts": parts,
        "pool_pass": per_image * min(refresh.sample_size, info.pool_size) / refresh.every,
        "flops": flops_per_image(experiment, state) * passes,
        "peak_flops": 2 * side**3 / seconds(jax.jit(jnp.matmul), square, square),
    }
