"""Where arrays live: whole on every device, or split across devices by position in the batch."""

from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from adsh_prg.errors import UserError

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


def require_divisible(field: str, batch_size: int) -> None:
    if batch_size % jax.device_count():
        raise UserError(
            f"{field} {batch_size} does not divide among {jax.device_count()} devices; "
            f"use a multiple of {jax.device_count()}"
        )


def batch_axis() -> str | None:
    """The axis that a step's collectives span. One device needs none."""
    return AXIS if jax.device_count() > 1 else None
