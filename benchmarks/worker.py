"""A contender's side of the benchmark: it takes steps when asked, and answers in JSON lines."""

import json
import os
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np


def job() -> dict[str, Any]:
    return json.loads(sys.argv[1])


def random_images(count: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """CIFAR-shaped noise; a step costs the same whatever the pixels are."""
    images = np.random.default_rng(0).integers(0, 256, (count, 32, 32, 3), np.uint8)
    return images, np.arange(count, dtype=np.int32) % classes


def usable_cores() -> int:
    """A scheduler may grant fewer than the machine has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def host_peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )


def anonymous_bytes() -> int | None:
    """Linux's count of the memory that no file backs."""
    status = Path("/proc/self/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return next((int(line.split()[1]) * 1024 for line in lines if "RssAnon" in line), None)


def serve(
    take_steps: Callable[[int], None],
    describe: Callable[[], dict[str, Any]],
    parts: Callable[[], dict[str, Any]] = dict,
) -> None:
    """Each input line is "parts" or a number of steps, which `take_steps` takes and waits for."""
    for line in sys.stdin:
        if line.strip() == "parts":
            print(json.dumps(parts()), flush=True)
            continue
        start = time.perf_counter()
        take_steps(int(line))
        seconds = (time.perf_counter() - start) / int(line)
        print(json.dumps({"seconds": seconds, **describe()}), flush=True)
