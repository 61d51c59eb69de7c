"""Decodes an image file, and fits it to the network's input. Training and prediction share it."""

import contextlib
import dataclasses
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

MAX_PIXELS = 170_000_000
DEFAULT_SIDE = 64
LARGEST_KEPT_SIDE = 96
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF")
SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif"}


class UnreadableImage(Exception):
    pass


@dataclasses.dataclass(frozen=True)
class Frame:
    """The shape that images are brought to. A zero leaves the choice to the data."""

    height: int = 0
    width: int = 0
    channels: int = 0
    fit: str = "stretch"

    @property
    def suffix(self) -> str:
        """Tells cache entries apart."""
        size = f"-{self.height}x{self.width}-{self.fit}" if self.height else ""
        return size + (f"-c{self.channels}" if self.channels else "")

    def completed(self, height: int, width: int, channels: int) -> "Frame":
        return Frame(
            self.height or height, self.width or width, self.channels or channels, self.fit
        )

    def apply(self, image: Image.Image) -> np.ndarray:
        image = image.convert("L" if self.channels == 1 else "RGB")
        size, resample = (self.width, self.height), Image.Resampling.BICUBIC
        if self.fit == "crop":
            image = ImageOps.fit(image, size, resample)
        elif self.fit == "pad":
            scale = min(self.width / image.width, self.height / image.height)
            inner = image.resize([max(1, round(side * scale)) for side in image.size], resample)
            image = Image.new(image.mode, size)
            image.paste(inner, ((self.width - inner.width) // 2, (self.height - inner.height) // 2))
        else:
            image = image.resize(size, resample)
        return np.asarray(image).reshape(self.height, self.width, self.channels)

    def apply_to_arrays(self, images: np.ndarray) -> np.ndarray:
        """For uint8 [N, H, W, C]."""
        frame = self.completed(*images.shape[1:])
        if (frame.height, frame.width, frame.channels) == images.shape[1:]:
            return images
        planes = images[..., 0] if images.shape[-1] == 1 else images
        return np.stack([frame.apply(Image.fromarray(image)) for image in planes])


def frame_for_files(frame: Frame, sample: Sequence[Path], side: int = DEFAULT_SIDE) -> Frame:
    """Small images of one size keep it; all others become square. Colour unless told otherwise."""
    sizes = set()
    for path in [] if frame.height else sample:
        with contextlib.suppress(UnreadableImage), quiet_decoders(), _opened(path) as image:
            sizes.add(image.size)
    largest = max(map(max, sizes), default=0)
    if len(sizes) == 1 and largest <= max(side, LARGEST_KEPT_SIDE):
        width, height = sizes.pop()
    else:
        width = height = min(side, max(largest, DEFAULT_SIDE))
    return frame.completed(height, width, 3)


def read_image(path: Path, frame: Frame) -> np.ndarray:
    """uint8 [H, W, C], upright, with transparency on white."""
    with _opened(path) as image:
        side = 2 * max(frame.height, frame.width)
        image.draft(None, (side, side))  # A large JPEG then decodes at down to an eighth.
        ImageOps.exif_transpose(image, in_place=True)
        return frame.apply(_opaque(_eight_bit(image)))


@contextlib.contextmanager
def quiet_decoders() -> Iterator[None]:
    """Pillow warns of odd metadata and of sizes below our limit. Enter this outside threads."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.")
        yield


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        # Given a path, Pillow maps a plain TIFF into memory, and then garbles a rotated one.
        with open(path, "rb") as file, Image.open(file, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise UnreadableImage(f"larger than the limit of {MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise UnreadableImage(f"not an image in a known format ({', '.join(FORMATS)})") from None
    except Exception as error:  # A damaged file can make a decoder raise nearly anything.
        raise UnreadableImage(getattr(error, "strerror", None) or str(error)) from error


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips deep images to white."""
    if not image.mode.startswith(("I", "F")):
        return image
    values, full_scale = np.asarray(image), 1 if image.mode == "F" else 65_535
    if not 0 <= values.min() <= values.max() <= full_scale:
        raise UnreadableImage(f"its 32-bit values are outside 0 to {full_scale}")
    return Image.fromarray(np.rint(values * np.float32(255 / full_scale)).astype(np.uint8))


def _opaque(image: Image.Image) -> Image.Image:
    if not image.has_transparency_data:
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
