"""Finds a picture again after it was resized, recompressed, turned or mirrored.

It compares small grey versions, which tell look-alikes apart where an encoder's features do not.
As in `duplicates.py`, a distance counts by how it compares with those to other neighbours.
"""

import functools

import numpy as np
from scipy import fft

from adsh_prg.data.dataset import first_copies
from adsh_prg.probe.neighbors import nearest_others
from adsh_prg.probe.questions.duplicates import cells, connected

_FARTHEST = 6.0  # the root mean square difference, in grey levels
_RATIO = 0.35  # of the distance to another picture
_NEIGHBORS = 6  # The last of them is taken to be another picture.
_FREQUENCIES = 10  # on each side, that the search for neighbours reads
_AT_ONCE = 512


def same_pictures(looks: np.ndarray) -> np.ndarray:
    """[N] a number that the versions of one picture share, from looks [N, side, side]."""
    firsts = first_copies(looks, np.arange(len(looks)))
    distinct, places = np.unique(firsts, return_inverse=True)
    if len(distinct) <= 2 * _NEIGHBORS:
        return places
    looks, starts, ends = looks[distinct], [], []
    outlines = _unchanged_by_turns(looks)
    for cell in cells(outlines):
        neighbors = cell[nearest_others(outlines[cell], _NEIGHBORS).positions]
        for first in range(0, len(cell), _AT_ONCE):
            rows, others = cell[first : first + _AT_ONCE], neighbors[first : first + _AT_ONCE]
            distances = _distances_in_any_turn(looks[rows], looks[others])
            limits = np.minimum(_RATIO * np.sort(distances)[:, -2], _FARTHEST)
            members, ranks = np.nonzero(distances < limits[:, None])
            starts.append(rows[members])
            ends.append(others[members, ranks])
    return connected(np.concatenate(starts), np.concatenate(ends), len(looks))[places]


class LookIndex:
    """Finds which of many pictures is a given one, unturned."""

    def __init__(self, looks: np.ndarray) -> None:
        self._looks = looks

    def same_picture(self, look: np.ndarray) -> int | None:
        """Its position, unless none is close enough or another is nearly as close."""
        differences = self._outlines - _coarse(look[None])
        closest = np.argsort(np.einsum("nd,nd->n", differences, differences))[:_NEIGHBORS]
        distances = np.sqrt(np.mean((self._looks[closest] - look.astype(np.float32)) ** 2, (1, 2)))
        best, second = np.sort([*distances, np.inf])[:2]
        is_clear = best < min(_FARTHEST, _RATIO * second)
        return int(closest[distances.argmin()]) if is_clear else None

    @functools.cached_property
    def _outlines(self) -> np.ndarray:
        return _coarse(self._looks)


def _coarse(looks: np.ndarray) -> np.ndarray:
    count, side, _ = looks.shape
    return looks.reshape(count, 8, side // 8, 8, side // 8).mean((2, 4), np.float32).reshape(-1, 64)


def _unchanged_by_turns(looks: np.ndarray) -> np.ndarray:
    """A mirror changes only the signs of the cosine transform, and a turn also transposes it."""
    parts, upper = [], np.triu_indices(_FREQUENCIES)
    for first in range(0, len(looks), _AT_ONCE):
        spectra = fft.dctn(
            looks[first : first + _AT_ONCE].astype(np.float32), axes=(1, 2), norm="ortho"
        )
        sizes = np.abs(spectra[:, :_FREQUENCIES, :_FREQUENCIES])
        pair = sizes[:, *upper], sizes.swapaxes(1, 2)[:, *upper]
        parts.append(np.hstack([np.maximum(*pair), np.minimum(*pair)]))
    outlines = np.concatenate(parts)
    return outlines - outlines.mean(0)


def _distances_in_any_turn(looks: np.ndarray, others: np.ndarray) -> np.ndarray:
    """[N, k] from each look to each of its `others` [N, k, side, side]."""
    sides = looks, looks.swapaxes(1, 2)
    turns = np.stack([np.rot90(each, n, (1, 2)) for each in sides for n in range(4)], axis=1)
    # Centred, so that float32 keeps the small difference of large sums.
    own, theirs = (x.reshape(*x.shape[:2], -1).astype(np.float32) - 128 for x in (turns, others))
    best_products = (theirs @ own.swapaxes(1, 2)).max(2)
    squares = (theirs**2).sum(2) + (own[:, :1] ** 2).sum(2) - 2 * best_products
    return np.sqrt(squares.clip(0) / own.shape[2])
