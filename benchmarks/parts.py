"""The parts of a step, each compiled and timed alone, and the machine's matrix-product peak."""

import dataclasses
import functools
import statistics
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from adsh_prg.core import Batch, TrainState, network
from adsh_prg.parallel.passes import Pass
from adsh_prg.training.assembly.experiment import Experiment


def seconds(function: Callable[..., Any], *arguments: Any) -> float:
    times = []
    for _ in range(4):
        start = time.perf_counter()
        jax.block_until_ready(function(*arguments))
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def flops_per_image(experiment: Experiment, state: TrainState) -> int:
    """Of a forward pass's convolutions, done directly."""
    module = experiment.learner.module.clone(dtype=jnp.bfloat16)  # which has no special path
    traced = jax.make_jaxpr(lambda x: network.apply(module, state.live, x))(
        np.zeros((1, 32, 32, 3))
    )
    return sum(
        2 * equation.outvars[0].aval.size * int(np.prod(equation.invars[1].aval.shape[:3]))
        for equation in traced.eqns
        if equation.primitive.name == "conv_general_dilated"
    )


def measure(experiment: Experiment, state: TrainState) -> dict[str, Any]:
    info, refresh = experiment.info, experiment.config.refresh
    module = experiment.learner.module.clone(axis_name=None)
    learner = dataclasses.replace(experiment.learner, module=module, axis_name=None)
    inputs = experiment.dataset.train.inputs
    labeled, pool = np.arange(info.batch_size), np.arange(info.pool_batch_size)
    batch = jax.device_put(Batch(inputs[labeled], labeled, inputs[pool], pool))
    logits = jax.random.normal(jax.random.key(0), (len(pool), info.num_classes))

    weak_pass = jax.jit(functools.partial(network.apply, module))
    update, live = jax.jit(learner.method.update), state.live
    scaled = network.scaled(live, batch.pool_inputs)
    parts = {
        "augmentation": seconds(jax.jit(learner.augment), state, batch),
        "weak pass": seconds(weak_pass, live, scaled, jax.random.key(0)),
        "method": seconds(update, state.method, logits, batch.pool_indices, state.step),
        "optimiser and average": seconds(jax.jit(learner.apply), state, live["params"], {}),
    }

    on_cpu = jax.default_backend() == "cpu"
    rows = np.arange(128 if on_cpu else 8192)
    score = Pass(learner.score_pool)
    per_image = seconds(lambda: list(score(state, inputs, rows))) / len(rows)
    side = 2048 if on_cpu else 8192
    square = jnp.ones((side, side), experiment.config.dtype)
    passes = 3 * (len(labeled) + len(pool)) + len(pool)
    return {
        "parts": parts,
        "pool_pass": per_image * min(refresh.sample_size, info.pool_size) / refresh.every,
        "flops": flops_per_image(experiment, state) * passes,
        "peak_flops": 2 * side**3 / seconds(jax.jit(jnp.matmul), square, square),
    }
