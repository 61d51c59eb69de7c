"""Finds the parts of a photo that speak for a class, by covering them (Zeiler and Fergus, 2014).

It needs only the model's answers, and so suits any model. Nine large covers find the region that
matters most, and nine small ones search it.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image
from scipy import ndimage

# As shares of the photo's sides:
_LARGE, _SMALL, _SMALL_STEP, _BLUR = 0.5, 0.29, 0.135, 0.045
_LARGE_WEIGHT = 0.5
_FILL_SIDE, _FLOW = 56, ((1.5, 1), (6, 0.03), (20, 0.001))  # Near pixels count most in a cover.

Evidence = Callable[[Sequence[np.ndarray]], np.ndarray]  # images -> the log-odds of the class


def heat_map(pixels: np.ndarray, evidence: Evidence) -> np.ndarray:
    """[H, W] from 0 to 1, for uint8 pixels [H, W, 3].

    >>> pixels = np.zeros((40, 40, 3), np.uint8)
    >>> pixels[26:32, 6:12] = 255
    >>> heat = heat_map(pixels, lambda images: np.mean(images, axis=(1, 2, 3)))
    >>> bool(heat[29, 9] > 0.85), float(heat[5, 35])
    (True, 0.0)
    """
    sides, (whole,) = np.array(pixels.shape[:2]), evidence([pixels])

    def losses(centres: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray]:
        masks = np.array([_mask(sides, centre, size) for centre in centres])
        return masks, whole - evidence([_covered(pixels, mask) for mask in masks])

    grid = np.array(list(itertools.product((-1, 0, 1), repeat=2)))
    centres = 0.5 + grid * _LARGE / 2
    masks, lost = losses(centres, _LARGE)
    rough = np.tensordot(lost, masks, 1) / masks.sum(0).clip(1)
    masks, finely_lost = losses(centres[lost.argmax()] + grid * _SMALL_STEP, _SMALL)
    fine = np.tensordot(finely_lost.clip(0) ** 2, masks, 1)
    heat = scaled(fine) + _LARGE_WEIGHT * scaled(rough - max(0, np.median(rough)))
    return scaled(ndimage.gaussian_filter(heat, _BLUR * sides))


def _mask(sides: np.ndarray, centre: np.ndarray, size: float) -> np.ndarray:
    top, left = np.floor((centre - size / 2) * sides).clip(0).astype(int)
    bottom, right = np.ceil((centre + size / 2) * sides).astype(int)
    mask = np.zeros(sides, bool)
    mask[top:bottom, left:right] = True
    return mask


def _covered(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Its surroundings flow into the cover, so that this is no new object with edges of its own."""
    size = (_FILL_SIDE, _FILL_SIDE)
    colours = np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.NEAREST))
    is_kept = ~np.asarray(Image.fromarray(mask).resize(size, Image.Resampling.NEAREST))[..., None]
    totals, weights = (
        sum(weight * ndimage.gaussian_filter(x * 1.0, (reach, reach, 0)) for reach, weight in _FLOW)
        for x in (colours * is_kept, is_kept)
    )
    fill = Image.fromarray((totals / np.maximum(weights, 1e-12)).astype(np.uint8))
    fill = fill.resize(mask.shape[::-1], Image.Resampling.BILINEAR)
    return np.where(mask[..., None], np.asarray(fill), pixels)


def scaled(values: np.ndarray) -> np.ndarray:
    """So that the highest is 1, and none is below 0."""
    return values.clip(0) / max(values.max(), 1e-12)
