"""Passes over whole sets of inputs, sharded across devices and exact for any size."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from adsh_prg.augment.views import Views
from adsh_prg.data.dataset import Inputs
from adsh_prg.models.network import Network
from adsh_prg.training.devices import AXIS, gather, local_share, replicate, shard
from adsh_prg.training.state import Weights
from adsh_prg.training.step import REFRESH_STREAM, random_key


def probabilities(
    network: Network,
    weights: Weights,
    inputs: Inputs,
    rows: np.ndarray,
    weak_views: tuple[Views, int, int] | None = None,
    between_batches: Callable[[], None] = lambda: None,
) -> Iterator[np.ndarray]:
    """Yields [batch, K] class probabilities of `inputs[rows]`, in order, on every host.

    Args:
        weights: Replicated.
        weak_views: The views, seed and step, to score weak views rather than clean inputs.
        between_batches: A chance to raise `Stopped`.
    """
    views, *randomness = weak_views or (None, 0, 0)
    score = _scorer(network, views)
    seed_and_step = replicate(np.array(randomness, np.int32))
    size = _batch_per_device(inputs.shape[1:]) * jax.device_count()

    def launch(start: int) -> jax.Array:
        # The last batch is filled with repeats, so that one shape compiles.
        share = local_share(np.resize(rows[start : start + size], size).astype(np.int32))
        return score(weights, seed_and_step, *shard((inputs[share], share)))

    upcoming = launch(0) if len(rows) else None
    for start in range(0, len(rows), size):
        between_batches()
        current, upcoming = upcoming, launch(start + size) if start + size < len(rows) else None
        yield np.asarray(jax.device_get(current))[: len(rows) - start]


def _batch_per_device(input_shape: tuple[int, ...]) -> int:
    """As many as keep a CPU's caches warm, or an accelerator busy. A power of two."""
    values = 2**18 if jax.default_backend() == "cpu" else 2**22
    return 2 ** int(np.clip(np.log2(values / np.prod(input_shape)), 4, 10))


@functools.lru_cache(8)
def _scorer(network: Network, views: Views | None) -> Any:
    def score(weights: Weights, seed_and_step: jax.Array, inputs: jax.Array, rows: Any) -> Any:
        if views is not None:
            key = random_key(seed_and_step[0], REFRESH_STREAM, seed_and_step[1])
            keys = jax.vmap(jax.random.fold_in, (None, 0))(key, rows)
            inputs = weights.normalization.view(views.weak, keys, inputs)
        return gather(jax.nn.softmax(weights.logits(network, inputs)))

    return jax.pmap(score, AXIS, in_axes=(None, None, 0, 0), out_axes=None)


def calibrate(network: Network, weights: Weights, inputs: Inputs, batches: np.ndarray) -> Weights:
    """Fits the BatchNorm statistics to the clean `inputs[batches]`, [count, global batch]."""
    measure = _measurer(network)
    measured = jax.device_get(
        [measure(weights, shard(inputs[local_share(rows)])) for rows in batches]
    )

    def pooled(*layers: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        means, variances = (np.stack([layer[name] for layer in layers]) for name in ("mean", "var"))
        return {"mean": means.mean(0), "var": variances.mean(0) + means.var(0)}

    batch_stats = jax.tree.map(pooled, *measured, is_leaf=lambda node: "mean" in node)
    return weights._replace(batch_stats=replicate(batch_stats))


@functools.lru_cache(8)
def _measurer(network: Network) -> Any:
    def measure(weights: Weights, inputs: jax.Array) -> Any:
        return weights.training_pass(network, inputs)[1]

    return jax.pmap(measure, AXIS, in_axes=(None, 0), out_axes=None)
