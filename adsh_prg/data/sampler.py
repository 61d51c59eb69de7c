"""Which examples a step draws: a function of the seed and the step, with no iterator state."""

import functools

import numpy as np

from adsh_prg.data.randomness import stream


class Sampler:
    """Draws batches from `range(size)`, in shuffled epochs or with replacement."""

    def __init__(
        self, size: int, batch_size: int, seed: int, purpose: str, replacement: bool = False
    ) -> None:
        self._size, self._batch_size, self._replacement = size, batch_size, replacement
        self._stream = functools.partial(stream, seed, purpose)
        self._epoch_order = functools.lru_cache(2)(
            lambda epoch: self._stream(epoch).permutation(size).astype(np.int32)
        )

    def __call__(self, step: int) -> np.ndarray:
        if not self._batch_size:
            return np.zeros(0, np.int32)
        if self._replacement:
            return self._stream(step).randint(self._size, size=self._batch_size, dtype=np.int32)
        first_epoch, start = divmod(step * self._batch_size, self._size)
        stop = start + self._batch_size
        return np.concatenate(
            [
                self._epoch_order(first_epoch + later)[max(0, start - offset) : stop - offset]
                for later, offset in enumerate(range(0, stop, self._size))
            ]
        )


class EvenSampler:
    """Draws positions in `labels` with replacement, such that each class is equally likely."""

    def __init__(self, labels: np.ndarray, batch_size: int, seed: int, purpose: str) -> None:
        chances = 1 / np.bincount(labels)[labels]
        self._bounds, self._batch_size = np.cumsum(chances) / np.sum(chances), batch_size
        self._stream = functools.partial(stream, seed, purpose)

    def __call__(self, step: int) -> np.ndarray:
        draws = self._stream(step).random_sample(self._batch_size)
        return np.searchsorted(self._bounds[:-1], draws, "right")
