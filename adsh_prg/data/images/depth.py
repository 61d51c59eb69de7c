"""Samples of more than 8 bits, signed or float, and the window that brings them to 8."""

from collections.abc import Iterable
from typing import IO, Any

import numpy as np
from PIL import Image, ImageFile

Window = tuple[float, ...]  # the values that become 0 and 255, or nothing

_BITS, _PHOTOMETRIC, _SAMPLE_FORMAT = 258, 262, 339  # TIFF's tags
_WHITE_IS_ZERO, _GREY, _RGB = 0, 1, 2
_SAMPLED_PIXELS = 2**16
_FAR = 4  # times the range of the other levels
_PIXEL_TAILS, _IMAGE_TAILS = (0.001, 0.999), 0.02  # hot pixels and odd images decide nothing


class WideTiff(ImageFile.ImageFile):
    """The header of a TIFF that Pillow has no mode for, such as one of doubles."""

    format = "WIDE_TIFF"

    def _open(self) -> None:
        import tifffile

        assert self.fp
        with tifffile.TiffFile(self.fp) as tiff:
            page, self.is_animated = tiff.pages.first, len(tiff.pages) > 1
        if page.bitspersample <= 8 or page.samplesperpixel not in (1, 3):
            raise SyntaxError("not deep grey or RGB")  # which is how Pillow's plug-ins decline
        self._size, self._mode = (page.imagewidth, page.imagelength), "F"


def is_deep(image: Any) -> bool:
    """Of a file that is open and not yet decoded. Pillow keeps only 8 bits of deep colour."""
    if isinstance(image, WideTiff):
        return True
    if image.format == "PNG":
        return any(";16" in str(tile.args) for tile in image.tile)
    tags = image.tag_v2 if image.format == "TIFF" else {}
    if tags.get(_PHOTOMETRIC) not in (_WHITE_IS_ZERO, _GREY, _RGB):
        return False
    return np.max(tags.get(_BITS, 1)) > 8 or np.max(tags.get(_SAMPLE_FORMAT, 1)) > 1


def samples(image: Any, file: IO[bytes]) -> tuple[np.ndarray, np.ndarray | None]:
    """The values as [H, W, 1 or 3], with larger meaning brighter, and any opacity from 0 to 1."""
    file.seek(0)
    if image.format == "PNG":
        import imagecodecs

        values = imagecodecs.png_decode(file.read())
        has_alpha = values.ndim == 3 and values.shape[-1] in (2, 4)
    else:
        import tifffile

        with tifffile.TiffFile(file) as tiff:
            page = tiff.pages.first
            values = np.moveaxis(page.asarray(), 0, -1) if page.axes == "SYX" else page.asarray()
        has_alpha = image.mode.endswith(("A", "a"))
        if page.photometric == _WHITE_IS_ZERO:
            values = (2**page.bitspersample - 1) * (values.dtype.kind == "u") - values.astype(float)
    values = np.atleast_3d(values)
    opacity = values[..., -1:] / np.iinfo(values.dtype).max if has_alpha else None
    return values[..., : 3 if values.shape[-1] > 2 else 1], opacity


def choose_window(images: Iterable[np.ndarray]) -> Window:
    """One for all the images, so that a level means the same in each."""
    tails, extremes = [], []
    for values in images:
        finite = values[np.isfinite(values)]
        if finite.size:
            spaced = finite[:: 1 + 2 * (finite.size // _SAMPLED_PIXELS // 2)].astype(float)
            tails.append(np.quantile(_measured(spaced), _PIXEL_TAILS))
            extremes.append((float(finite.min()), float(finite.max())))
    if not tails:
        return ()
    lows, highs = np.transpose(tails)
    low = float(np.quantile(lows, _IMAGE_TAILS, method="higher"))
    high = float(np.quantile(highs, 1 - _IMAGE_TAILS, method="lower"))
    if high <= low:  # Next to everything is one level, and the rest is what matters.
        low, high = float(np.min(extremes)), float(np.max(extremes))
    high = high if high > low else low + 1
    digits = 2 - int(np.floor(np.log10(high - low)))
    return round(low, digits), round(high, digits)


def _measured(values: np.ndarray) -> np.ndarray:
    """Without one level that lies far from all others, as −9999 does where it means no data."""
    for end in (values.min(), values.max()):
        others = values[values != end]
        if others.size and 0 < _FAR * np.ptp(others) < np.abs(others - end).min():
            return others
    return values


def windowed(values: np.ndarray, window: Window) -> np.ndarray:
    """uint8. A missing value becomes black."""
    low, high = window
    levels = (values - np.result_type(values, np.float32).type(low)) * (255 / (high - low))
    return np.rint(np.nan_to_num(levels).clip(0, 255)).astype(np.uint8)


def full_scale(image: Image.Image) -> Image.Image:
    """Without a window. Pillow's own conversion clips deep images to white."""
    if not image.mode.startswith(("I", "F")):
        return image
    if isinstance(image, WideTiff):
        raise ValueError("its values have no full scale; set data.window=LOW,HIGH")
    values, largest = np.asarray(image), 1 if image.mode == "F" else 65_535
    if not 0 <= values.min() <= values.max() <= largest:
        raise ValueError(f"its values are outside 0 to {largest}; set data.window=LOW,HIGH")
    return Image.fromarray(np.rint(values * np.float32(255 / largest)).astype(np.uint8))
