"""The parts of a step, each compiled and timed alone, and the machine's matrix-product peak."""

import dataclasses
import functools
import math
import statistics
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from adsh_prg.core import Batch, TrainState, network
from adsh_prg.training.assembly.experiment import Experiment


def seconds(function: Callable[..., Any], *arguments: Any) -> float:
    times = []
    for _ in range(4):
        start = time.perf_counter()
        jax.block_until_ready(function(*arguments))
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def product_flops(function: Callable[..., Any], *arguments: Any) -> int:
    """Of its matrix products, and of its convolutions done directly."""

    def terms(equation: Any) -> int:
        shape = equation.invars[1].aval.shape
        if equation.primitive.name == "conv_general_dilated":
            return math.prod(shape[:3])
        return math.prod(shape[axis] for axis in equation.params["dimension_numbers"][0][1])

    return sum(
        2 * equation.outvars[0].aval.size * terms(equation)
        for equation in jax.make_jaxpr(function)(*arguments).eqns
        if equation.primitive.name in ("conv_general_dilated", "dot_general")
    )


def peak_flops(dtype: str) -> float:
    side = 2048 if jax.default_backend() == "cpu" else 8192
    square = jnp.ones((side, side), dtype)
    return 2 * side**3 / seconds(jax.jit(jnp.matmul), square, square)


def measure(experiment: Experiment, state: TrainState) -> dict[str, Any]:
    info = experiment.info
    module = experiment.learner.module.clone(axis_name=None)
    learner = dataclasses.replace(experiment.learner, module=module, axis_name=None)
    inputs = experiment.dataset.train.inputs
    labeled, pool = np.arange(info.batch_size), np.arange(info.pool_batch_size)
    batch = jax.device_put(Batch(inputs[labeled], labeled % info.num_classes, inputs[pool], pool))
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

    plain = functools.partial(network.apply, module.clone(dtype=jnp.bfloat16))  # no special path
    passes = 3 * (len(labeled) + len(pool)) + len(pool)
    return {
        "parts": parts,
        "flops": product_flops(plain, live, scaled[:1]) * passes,
        "peak_flops": peak_flops(experiment.config.dtype),
    }
