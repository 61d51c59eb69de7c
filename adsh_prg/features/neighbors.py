"""Exact nearest neighbours, a block at a time. The cost is queries × references."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from adsh_prg.data.dataset import Inputs

_BLOCK = 512


class Neighbors(NamedTuple):
    positions: np.ndarray  # [N, k] among the references, nearest first
    distances: np.ndarray  # [N, k] squared


def nearest(
    queries: Inputs, references: np.ndarray, count: int, own: np.ndarray | None = None
) -> Neighbors:
    """`own` [N] is each query's position among the references, or −1. It is never a neighbour."""
    count = min(count, len(references) - (own is not None))
    own = np.full(len(queries), -1) if own is None else own
    # Sizes are rounded up, so that a few more images need no new program.
    padded = np.pad(references, [(0, -len(references) % _BLOCK), (0, 0)])
    lengths = np.square(padded).sum(1)
    lengths[len(references) :] = np.inf
    placed = jax.device_put((padded, lengths))
    found = Neighbors(*(np.zeros((len(queries), count), kind) for kind in (np.int32, np.float32)))
    for start in range(0, len(queries) * bool(count), _BLOCK):
        rows = np.arange(start, min(start + _BLOCK, len(queries)))
        filled = np.resize(rows, _BLOCK)
        parts = _nearest(queries[filled], own[filled], *placed, count)
        found.positions[rows], found.distances[rows] = (np.asarray(x)[: len(rows)] for x in parts)
    return found


@jax.jit(static_argnums=4)
def _nearest(
    queries: jax.Array, own: jax.Array, references: jax.Array, lengths: jax.Array, count: int
) -> tuple[jax.Array, jax.Array]:
    closeness = 2 * jnp.matmul(queries, references.T, precision="highest") - lengths
    closeness = jnp.where(own[:, None] == jnp.arange(len(references)), -jnp.inf, closeness)
    best, positions = jax.lax.top_k(closeness, count)
    return positions, jnp.maximum(jnp.square(queries).sum(1, keepdims=True) - best, 0)
