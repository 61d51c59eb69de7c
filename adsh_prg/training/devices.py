"""Where arrays live: whole on every device, or split across devices by position in the batch."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

AXIS = "devices"


def _local_sharding(*axes: str) -> NamedSharding:
    return NamedSharding(Mesh(np.array(jax.local_devices()), (AXIS,)), PartitionSpec(*axes))


def replicate(tree: Any) -> Any:
    """Places `tree` as pmap will return it; otherwise a step would compile a second time."""
    return jax.device_put(tree, _local_sharding())


def shard(tree: Any) -> Any:
    """Places arrays that lead with a local device axis."""
    return jax.device_put(tree, _local_sharding(AXIS))


def local_share(batch: np.ndarray) -> np.ndarray:
    """This host's part of a global batch: [B, ...] -> [local devices, B / all devices, ...]."""
    shape = (jax.process_count(), jax.local_device_count(), len(batch) // jax.device_count())
    return batch.reshape(*shape, *batch.shape[1:])[jax.process_index()]


def gather(local: jax.Array) -> jax.Array:
    """Inside pmap: the global batch, from every device's part."""
    return jax.lax.all_gather(local, AXIS, tiled=True) if local.size else local


def own_positions(count: int) -> jax.Array:
    """Inside pmap: where this device's `count` examples stand in the global batch."""
    return jax.lax.axis_index(AXIS) * count + jnp.arange(count)


def example_keys(key: jax.Array, count: int) -> jax.Array:
    """Inside pmap: a key per example that does not depend on the number of devices."""
    return jax.vmap(jax.random.fold_in, (None, 0))(key, own_positions(count))
