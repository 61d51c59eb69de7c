"""Turns SIGTERM and Ctrl-C into a stop at a point where the state can be saved."""

import contextlib
import itertools
import os
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any

import jax
from jax.experimental import multihost_utils

from adsh_prg.errors import Stopped

_sync_points = itertools.count()  # JAX wants one rising sequence per process


@contextlib.contextmanager
def deferred_signals() -> Iterator[Callable[[], None]]:
    """Yields a check that raises `Stopped` once a signal came, on all hosts at the same call."""
    received: list[int] = []
    handlers: dict[int, Callable[..., Any]]
    if jax.process_count() > 1:
        # JAX's own SIGTERM handler brings the hosts to agree, and one of ours would replace it.
        handlers = {signal.SIGINT: forward_to_sigterm}
    else:
        handlers = dict.fromkeys(
            (signal.SIGINT, signal.SIGTERM), lambda number, frame: received.append(number)
        )
    if threading.current_thread() is not threading.main_thread():
        handlers = {}

    def check() -> None:
        if received or multihost_utils.reached_preemption_sync_point(next(_sync_points)):
            raise Stopped

    previous = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    try:
        yield check
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def forward_to_sigterm(number: int, frame: Any) -> None:
    os.kill(os.getpid(), signal.SIGTERM)
