"""Muon (Jordan et al., 2024) for kernels of any shape, whose last axis counts the filters."""

from typing import Any

import jax
import jax.numpy as jnp
import optax

_NEWTON_SCHULZ_STEPS = 4


def muon(rate: optax.Schedule, momentum: float) -> optax.GradientTransformation:
    """An update moves each filter by about the `rate`.

    In place of weight decay, filters never grow past a length of 1, or past the length that they
    began with. So the rate is about the angle of a step, however long the run is.
    """
    orthogonalize = optax.contrib.scale_by_muon(
        ns_steps=_NEWTON_SCHULZ_STEPS,
        beta=momentum,
        weight_dimension_numbers=lambda kernels: jax.tree.map(_as_matrix, kernels),
    )
    return optax.chain(
        orthogonalize,
        optax.scale_by_learning_rate(rate),
        optax.stateless_with_tree_map(_without_growth),
    )


def _as_matrix(kernel: jax.Array) -> Any:
    return optax.contrib.MuonDimensionNumbers(tuple(range(kernel.ndim - 1)), kernel.ndim - 1)


def _without_growth(update: Any, kernel: Any) -> jax.Array:
    moved, longest = kernel + update, jnp.maximum(1, _filter_length(kernel))
    return moved * longest / jnp.maximum(longest, _filter_length(moved)) - kernel


def _filter_length(kernel: jax.Array) -> jax.Array:
    """The root mean square over the filters."""
    return jnp.sqrt(jnp.square(kernel).sum() / kernel.shape[-1])
