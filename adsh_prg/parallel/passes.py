"""Passes over whole sets of inputs, sharded across devices and exact for any size."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from adsh_prg.core.batch_axis import BatchAxis
from adsh_prg.data.dataset import Inputs
from adsh_prg.parallel.devices import AXIS, local_share, shard


class Pass:
    """Maps `function(constants, inputs, rows)`, which gives arrays with an entry per input."""

    def __init__(self, function: Callable[[Any, jax.Array, jax.Array], Any]) -> None:
        def gathered(*arguments: Any) -> Any:
            return jax.tree.map(BatchAxis(AXIS).gather, function(*arguments))

        self._mapped = jax.pmap(gathered, AXIS, in_axes=(None, 0, 0), out_axes=None)

    def __call__(
        self,
        constants: Any,
        inputs: Inputs,
        rows: np.ndarray | None = None,
        between_batches: Callable[[], None] = lambda: None,
    ) -> Iterator[Any]:
        """Yields the results for `inputs[rows]` a batch at a time, in order, on every host.

        Args:
            constants: Replicated.
            between_batches: A chance to raise `Stopped`.
        """
        chosen = np.arange(len(inputs)) if rows is None else rows
        size = _batch_per_device(inputs.shape[1:]) * jax.device_count()

        def launch(start: int) -> Any:
            if start >= len(chosen):
                return None
            # The last batch is filled with repeats, so that one shape compiles.
            share = local_share(np.resize(chosen[start : start + size], size).astype(np.int32))
            return self._mapped(constants, *shard((inputs[share], share)))

        upcoming = launch(0)
        for start in range(0, len(chosen), size):
            between_batches()
            current, upcoming = upcoming, launch(start + size)
            left = len(chosen) - start
            yield jax.tree.map(lambda part, left=left: part[:left], jax.device_get(current))


def _batch_per_device(input_shape: tuple[int, ...]) -> int:
    """As many as keep a CPU's caches warm, or an accelerator busy. A power of two."""
    values = 2**18 if jax.default_backend() == "cpu" else 2**22
    return 2 ** int(np.clip(np.log2(values / np.prod(input_shape)), 4, 10))
