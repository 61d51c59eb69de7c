"""The UCI handwritten digits (Alpaydin and Kaynak) that scikit-learn ships."""

from pathlib import Path

import numpy as np

from adsh_prg.data import cache
from adsh_prg.data.dataset import Dataset
from adsh_prg.data.images.frame import Frame
from adsh_prg.data.splits.holdout import hold_out

_TEST_SHARE = 0.3


def load_digits(cache_root: Path, frame: Frame) -> Dataset:
    """8 × 8 grey images, with the same 30% of each class as the test set in every run."""
    return cache.cached(cache_root / f"digits{frame.suffix}", lambda draft: _build(draft, frame))


def _build(draft: Path, frame: Frame) -> None:
    import sklearn.datasets

    digits = sklearn.datasets.load_digits()
    images = np.round(digits.images[..., None] * (255 / 16)).astype(np.uint8)
    images = frame.apply_to_arrays(images)
    in_test = np.isin(np.arange(len(images)), hold_out(digits.target, _TEST_SHARE, seed=0))
    for part, chosen in (("train", ~in_test), ("test", in_test)):
        cache.write_part(draft, part, [images[chosen]], digits.target[chosen])
    cache.finish(draft, [str(name) for name in digits.target_names])
