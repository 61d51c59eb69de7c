"""Decodes image files."""

import contextlib
import functools
import itertools
import warnings
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any, NamedTuple

import joblib
import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from adsh_prg.data.images import depth
from adsh_prg.data.images.frame import DEFAULT_SIDE, Frame
from adsh_prg.errors import UserError, missing_package

MAX_PIXELS = 170_000_000
LARGEST_KEPT_SIDE = 96
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "AVIF", "HEIF")
FIRST_SUFFIXES = {*".jpg .jpeg .jpe .jfif .png .webp .bmp .tif .tiff .gif".split()}
SUFFIXES = FIRST_SUFFIXES | {".avif", ".heic", ".heif"}
_MAY_BE_DEEP = (".png", ".tif", ".tiff")
_WINDOW_SAMPLE = 256
_CHUNK_BYTES = 2**23


class UnreadableImage(Exception):
    pass


class Picture(NamedTuple):
    pixels: np.ndarray  # uint8 [H, W, C], upright, with transparency on white
    note: str  # what the user should know of how it was read, or nothing


def read_image(path: Path, frame: Frame) -> Picture:
    with _opened(path) as (image, file):
        # A phone's JPEG has further frames for depth and brightness, which are no pages.
        has_pages = image.format != "MPO" and getattr(image, "is_animated", False)
        note = "only its first page or frame is read" * has_pages
        is_deep = depth.is_deep(image)
        pixels = frame.apply(_as_seen(image, file, frame.window, 2 * max(frame.shape[:2])))
    if is_deep and not frame.window:
        note = note or "it has more than 8 bits and is read at full scale; see data.window"
    elif is_deep and not np.ptp(pixels) and pixels.max() in (0, 255):
        note = note or f"it lies wholly outside data.window={frame.window[0]:g},{frame.window[1]:g}"
    return Picture(pixels, note)


def framed(image: Image.Image, frame: Frame) -> np.ndarray:
    """As `read_image`, for an image that the caller has opened. That one stays as it is."""
    upright = ImageOps.exif_transpose(image)
    if frame.window and upright.mode.startswith(("I", "F")):
        upright = Image.fromarray(depth.windowed(np.asarray(upright), frame.window))
    return frame.apply(_opaque(depth.full_scale(upright)))


def read_preview(path: Path, window: depth.Window, side: int) -> Image.Image:
    """In RGB, with its own proportions and no side above `side`."""
    with _opened(path) as (image, file):
        preview = _as_seen(image, file, window, side).convert("RGB")
    preview.thumbnail((side, side))
    return preview


def decode_chunks(
    paths: Iterable[Path], frame: Frame, length: int = 0
) -> Iterator[list[Picture | UnreadableImage]]:
    """Decodes on all cores, in order, and one chunk ahead of the reader."""

    def attempt(path: Path) -> Picture | UnreadableImage:
        try:
            return read_image(path, frame)
        except UnreadableImage as error:
            return UnreadableImage(str(error))  # without the frames, which hold the image

    length = length or int(np.clip(_CHUNK_BYTES // np.prod(frame.shape), 32, 256))
    remaining = iter(paths)
    workers = ThreadPoolExecutor(min(16, joblib.cpu_count()))
    try:
        with _quiet_decoders():
            upcoming = workers.map(attempt, itertools.islice(remaining, length))
            while decoded := list(upcoming):
                upcoming = workers.map(attempt, itertools.islice(remaining, length))
                yield decoded
    finally:
        workers.shutdown(cancel_futures=True)


def frame_for_files(frame: Frame, sample: Sequence[Path], side: int = DEFAULT_SIDE) -> Frame:
    """Small images of one size keep it; all others become square. Colour unless told otherwise."""
    sizes = set()
    for path in [] if frame.height else sample:
        with contextlib.suppress(UnreadableImage), _quiet_decoders(), _opened(path) as (image, _):
            sizes.add(image.size)
    largest = max(map(max, sizes), default=0)
    if len(sizes) == 1 and largest <= max(side, LARGEST_KEPT_SIDE):
        width, height = sizes.pop()
    else:
        width = height = min(side, max(largest, DEFAULT_SIDE))
    return frame.completed(height, width, 3)


def window_for_files(root: Path, names: Sequence[str]) -> depth.Window:
    """From a sample of the deep images. It looks at every header, so a few are not missed."""
    candidates = [name for name in names if name.lower().endswith(_MAY_BE_DEEP)]

    def deep_images() -> Iterator[np.ndarray]:
        for position in np.random.RandomState(0).permutation(len(candidates)):
            with (
                contextlib.suppress(UnreadableImage),
                _opened(root / candidates[position]) as opened,
            ):
                if depth.is_deep(opened[0]):
                    yield depth.samples(*opened)[0]

    with _quiet_decoders():
        return depth.choose_window(itertools.islice(deep_images(), _WINDOW_SAMPLE))


@contextlib.contextmanager
def _quiet_decoders() -> Iterator[None]:
    """Pillow warns of odd metadata and of sizes below our limit. Enter this outside threads."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.")
        yield


def _formats_for(file: IO[bytes]) -> list[str]:
    """Pillow's own, and a further reader only for a file that may need it."""
    start = file.read(12)
    formats = [name for name in FORMATS if name != "HEIF"]
    if start[4:8] == b"ftyp" and start[8:].startswith((b"he", b"mif1", b"msf1")):
        formats.append(_heif_reader())
    if start[:2] in (b"II", b"MM"):
        formats.append(_wide_tiff_reader())
    return formats


@functools.cache
def _heif_reader() -> str:
    import pillow_heif

    pillow_heif.register_heif_opener()
    return "HEIF"


@functools.cache
def _wide_tiff_reader() -> str:
    wide = depth.WideTiff
    Image.register_open(wide.format, wide, lambda start: start[:2] in (b"II", b"MM"))
    return wide.format


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, IO[bytes]]]:
    try:
        # Given a path, Pillow maps a plain TIFF into memory, and then garbles a rotated one.
        with open(path, "rb") as file, Image.open(file, formats=_formats_for(file)) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image, file
    except Image.DecompressionBombError:
        raise UnreadableImage(f"larger than the limit of {MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise UnreadableImage(f"not an image in a known format ({', '.join(FORMATS)})") from None
    except ModuleNotFoundError as error:  # The file is not at fault, so it must not be skipped.
        raise UserError(f"{path}: {missing_package(error)}") from error
    except Exception as error:  # A damaged file can make a decoder raise nearly anything.
        raise UnreadableImage(getattr(error, "strerror", None) or str(error)) from error


def _as_seen(image: Image.Image, file: IO[bytes], window: depth.Window, side: int) -> Image.Image:
    if window and depth.is_deep(image):
        image = _through_window(image, file, window)
    image.draft(None, (side, side))  # A large JPEG then decodes at down to an eighth.
    ImageOps.exif_transpose(image, in_place=True)
    return _opaque(depth.full_scale(image))


def _through_window(image: Image.Image, file: IO[bytes], window: depth.Window) -> Image.Image:
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    values, opacity = depth.samples(image, file)
    pixels = depth.windowed(values, window)
    if opacity is not None:
        pixels = np.rint(255 - opacity * (255 - pixels)).astype(np.uint8)
    converted = Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)
    converted.getexif()[ExifTags.Base.Orientation] = orientation
    return converted


def _opaque(image: Image.Image) -> Image.Image:
    if not image.has_transparency_data:
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
