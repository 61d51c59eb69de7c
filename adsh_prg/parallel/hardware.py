"""What the devices at hand can do, and the limits of the machine."""

import gc
import os
from pathlib import Path

import jax

from adsh_prg.progress import logger

_NVIDIA_DEVICES = ("/dev/nvidiactl",)
_MEMORY_MAPS, _MANY_MAPS = Path("/proc/self/maps"), 30_000  # Linux usually allows 65,530.
_AMPERE = 8.0  # the first compute capability with bfloat16


def has_bfloat16(device: jax.Device) -> bool:  # type: ignore[valid-type]
    """A T4 or a V100 would only emulate it. So does XLA, for a CPU's convolutions."""
    capability = str(getattr(device, "compute_capability", ""))
    is_old_nvidia = capability.replace(".", "").isdecimal() and float(capability) < _AMPERE
    return device.platform != "cpu" and not is_old_nvidia  # type: ignore[attr-defined]


def all_have_bfloat16() -> bool:
    return all(map(has_bfloat16, jax.local_devices()))


def warn_of_idle_gpu() -> None:
    is_meant = jax.config.values["jax_platforms"] == "cpu"
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    has_gpu = any(Path(device).exists() for device in _NVIDIA_DEVICES)
    if has_gpu and not (is_meant or is_hidden) and jax.default_backend() == "cpu":
        logger.warning(
            "this machine has an NVIDIA driver, but JAX runs on the CPU. Use `make install "
            "ACCELERATOR=cuda`, or `cuda12` for a driver before 580 or a card before the T4; "
            "JAX_PLATFORMS=cpu hides this warning"
        )


def make_room_for_programs() -> None:
    """JAX keeps every compiled program. On a CPU, some sixty runs' would end the process."""
    if _MEMORY_MAPS.exists() and _MEMORY_MAPS.read_bytes().count(b"\n") > _MANY_MAPS:
        jax.clear_caches()
        gc.collect()
