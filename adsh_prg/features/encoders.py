"""A run's encoders, as one. Each has a cache of its own, and their features stand side by side."""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from adsh_prg.data.dataset import Inputs
from adsh_prg.data.folders.image_store import Decoded
from adsh_prg.data.images.frame import Frame
from adsh_prg.features.encoder import Encoder
from adsh_prg.features.store import FeatureStore
from adsh_prg.features.texts import TextStore


@dataclasses.dataclass(frozen=True)
class Encoders:
    cache_root: Path
    members: tuple[Encoder, ...]

    @classmethod
    def find(cls, names: Sequence[str], frame: Frame, dtype: str, cache_root: Path) -> Self:
        """They share one frame, so that an export has one input.

        It has the first one's size, and is resampled bicubically unless all ask for another way.
        """
        found = [Encoder.find(name, frame, dtype) for name in names]
        shared = found[0].frame
        if len({encoder.frame.resample for encoder in found}) > 1:
            shared = dataclasses.replace(shared, resample="bicubic")
        return cls(cache_root, tuple(dataclasses.replace(each, frame=shared) for each in found))

    @property
    def frame(self) -> Frame:
        return self.members[0].frame

    @property
    def identity(self) -> str:
        """Features can be compared only if this is the same."""
        return "+".join(encoder.identity for encoder in self.members)

    @property
    def size(self) -> int:
        return sum(encoder.size for encoder in self.members)

    @property
    def pinned_name(self) -> str:
        return ",".join(encoder.weights.pinned for encoder in self.members)

    @property
    def texts(self) -> TextStore | None:
        """Of the first that reads text."""
        start = 0
        for encoder in self.members:
            if encoder.weights.family.text_encoder:
                return TextStore(self.cache_root, encoder, slice(start, start + encoder.size))
            start += encoder.size
        return None

    def load(self, root: Path, names: Sequence[str], frame: Frame) -> Decoded:
        first, *others = (store.load(root, names, frame) for store in self._stores)
        if not others:
            return first
        return first._replace(inputs=np.hstack([part.inputs for part in (first, *others)]))

    def count_missing(self, root: Path, names: Sequence[str]) -> list[int]:
        """How many of these files each encoder has yet to embed."""
        return [store.count_missing(root, names) for store in self._stores]

    def of_arrays(self, images: Inputs) -> np.ndarray:
        return np.hstack([store.of_arrays(images) for store in self._stores])

    def float32_program(self) -> Callable[[jax.Array], jax.Array]:
        """`uint8 images -> features`, with the weights inside."""
        programs: list[Any] = [
            dataclasses.replace(encoder, dtype="float32").program() for encoder in self.members
        ]
        return lambda images: jnp.hstack([apply(weights, images) for apply, weights in programs])

    @property
    def _stores(self) -> list[FeatureStore]:
        return [FeatureStore(self.cache_root, encoder) for encoder in self.members]
