"""Independent random streams for the host's choices."""

import zlib

import numpy as np


def stream(seed: int, purpose: str, counter: int = 0) -> np.random.RandomState:
    """NumPy freezes `RandomState`'s algorithms, so an upgrade changes no split and no batch."""
    return np.random.RandomState(np.random.PCG64([seed, zlib.crc32(purpose.encode()), counter]))
