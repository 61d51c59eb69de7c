"""Picks uint8 values by position. A TPU gathers single values slowly, so there it multiplies.

A product with a one-hot matrix is exact in bfloat16, which holds every whole number up to 256.
"""

import jax
import jax.numpy as jnp

_MOST_MULTIPLIED_PIXELS = 64 * 64  # The product's cost grows with the square of this.


def in_table(table: jax.Array, values: jax.Array) -> jax.Array:
    """`table[values]`, for 256 entries."""
    return jax.lax.platform_dependent(table, values, tpu=table_product, default=lambda t, v: t[v])


def on_grid(image: jax.Array, rows: jax.Array, columns: jax.Array) -> jax.Array:
    """The pixels of an image [H, W, C] where the `rows` [H] cross the `columns` [W]."""
    return jax.lax.platform_dependent(
        image, rows, columns, tpu=grid_product, default=lambda i, r, c: _gather(i, r[:, None], c)
    )


def at_points(image: jax.Array, rows: jax.Array, columns: jax.Array) -> jax.Array:
    """The pixels at `rows` and `columns`, both [H, W]. Outside the frame they are undefined."""
    on_tpu = points_product if rows.size <= _MOST_MULTIPLIED_PIXELS else _gather
    return jax.lax.platform_dependent(image, rows, columns, tpu=on_tpu, default=_gather)


def table_product(table: jax.Array, values: jax.Array) -> jax.Array:
    candidates = _one_hot(values >> 4, 16) @ table.reshape(16, 16).astype(jnp.bfloat16)
    return (candidates * _one_hot(values & 15, 16)).sum(-1).astype(jnp.uint8)


def grid_product(image: jax.Array, rows: jax.Array, columns: jax.Array) -> jax.Array:
    chosen = _one_hot(rows, len(image)), _one_hot(columns, image.shape[1])
    return jnp.einsum("yh,xw,hwc->yxc", *chosen, image.astype(jnp.bfloat16)).astype(jnp.uint8)


def points_product(image: jax.Array, rows: jax.Array, columns: jax.Array) -> jax.Array:
    lines = jnp.tensordot(_one_hot(rows, len(image)), image.astype(jnp.bfloat16), 1)
    return (lines * _one_hot(columns, image.shape[1])[..., None]).sum(-2).astype(jnp.uint8)


def _one_hot(positions: jax.Array, size: int) -> jax.Array:
    return jax.nn.one_hot(positions, size, dtype=jnp.bfloat16)


def _gather(image: jax.Array, rows: jax.Array, columns: jax.Array) -> jax.Array:
    _, width, channels = image.shape
    return jnp.take(image.reshape(-1, channels), rows * width + columns, axis=0, mode="clip")
