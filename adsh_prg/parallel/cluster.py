"""Several processes as one run. Only the first touches the run folder and the checkpoints."""

import itertools
import json
import os
import re
import socket
from collections.abc import Callable, Iterator
from typing import Any

import flax.serialization
import jax
import numpy as np
from jax.experimental import multihost_utils

from adsh_prg.errors import UserError
from adsh_prg.progress import logger

_LONGEST_WAIT_MS = 7 * 24 * 3600 * 1000
_DETECTION_SECONDS = 300
_exchanges = itertools.count()


def join(
    coordinator: str | None,
    num_processes: int | None,
    process_id: int | None,
    *,
    detect: str | None = None,
    bind_address: str | None = None,
    peer_timeout: int = 100,
) -> None:
    """Connects the processes. JAX probes for a cluster only if `detect` names one."""
    method = {None: "deactivate", "auto": None}.get(detect, detect)
    # JAX gives a SLURM task the GPU of its rank, which fails where it has been bound to one.
    is_bound = detect and re.fullmatch("[^,]+", os.environ.get("CUDA_VISIBLE_DEVICES", ""))
    try:
        if not coordinator:
            coordinator = _detected_coordinator(method)
        # Otherwise JAX would listen on every interface, and it has no authentication.
        bind_address = bind_address or os.environ.get("JAX_COORDINATOR_BIND_ADDRESS") or coordinator
        _warn_of_hidden(bind_address)
        jax.distributed.initialize(
            coordinator,
            num_processes,
            process_id,
            local_device_ids=[0] if is_bound else None,
            cluster_detection_method=method,
            coordinator_bind_address=bind_address,
            heartbeat_timeout_seconds=peer_timeout,
            shutdown_timeout_seconds=max(300, peer_timeout),
        )
    except (ValueError, KeyError, RuntimeError, OSError) as error:
        raise UserError(f"cannot join the cluster: {type(error).__name__}: {error}") from error


def _detected_coordinator(method: str | None) -> str:
    from jax._src.clusters import ClusterEnv

    detect = ClusterEnv.auto_detect_unset_distributed_params
    address = os.environ.get("JAX_COORDINATOR_ADDRESS")
    address = address or detect(None, None, None, None, method, _DETECTION_SECONDS)[0]
    if not address:
        raise ValueError("none was detected; give --coordinator")
    return address


def _warn_of_hidden(address: str) -> None:
    """Debian gives a machine's own name the address 127.0.1.1."""
    host = address.rpartition(":")[0]
    if host == socket.gethostname() and socket.gethostbyname(host).startswith("127."):
        logger.warning(
            f"{host} is a loopback address here, which other hosts cannot reach; for those, give "
            "--bind-address with this machine's address in their network"
        )


def is_primary() -> bool:
    return jax.process_index() == 0


def broadcast(payload: bytes, source: int = 0) -> bytes:
    """One process's `payload`, on every process."""
    if jax.process_count() == 1:
        return payload
    sends = jax.process_index() == source
    length = int(multihost_utils.broadcast_one_to_all(np.int32(len(payload)), sends))
    content = np.frombuffer(payload, np.uint8) if sends else np.zeros(length, np.uint8)
    return np.asarray(multihost_utils.broadcast_one_to_all(content, sends), np.uint8).tobytes()


def exchange(own: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Every process's arrays and text, in turn. It waits for the slowest, however long."""
    if jax.process_count() > 1:
        # A collective gives up on a late peer within minutes, and this barrier does not.
        client: Any = jax._src.distributed.global_state.client
        client.wait_at_barrier(f"adsh_prg_exchange_{next(_exchanges)}", _LONGEST_WAIT_MS)
    payload = flax.serialization.msgpack_serialize(own)
    for source in range(jax.process_count()):
        yield flax.serialization.msgpack_restore(broadcast(payload, source))


def share_arrays(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The first process's `arrays`, on every process."""
    if jax.process_count() == 1:
        return arrays
    return flax.serialization.msgpack_restore(broadcast(flax.serialization.to_bytes(arrays)))


def on_primary(action: Callable[[], Any]) -> Any:
    """Runs `action` in the first process. All get its JSON result, or raise its `UserError`."""
    outcome: dict[str, Any] = {}
    if is_primary():
        try:
            outcome["result"] = action()
        except UserError as error:
            if jax.process_count() == 1:
                raise
            outcome["error"] = str(error)
    outcome = json.loads(broadcast(json.dumps(outcome).encode()))
    if "error" in outcome:
        raise UserError(outcome["error"])
    return outcome["result"]
