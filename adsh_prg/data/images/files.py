"""Decodes image files."""

import contextlib
import dataclasses
import functools
import io
import itertools
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

import joblib
import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from adsh_prg.data.images import depth, repair, transparency
from adsh_prg.data.images.frame import DEFAULT_SIDE, Frame
from adsh_prg.data.images.other_files import kind_by_content
from adsh_prg.errors import UserError, missing_package

MAX_PIXELS = 170_000_000
LARGEST_KEPT_SIDE = 96
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "AVIF", "HEIF")
SUFFIXES = {*".jpg .jpeg .jpe .jfif .png .webp .bmp .tif .tiff .gif .avif .heic .heif".split()}
_REPAIRED = "it is read without its metadata or its end, which is damaged or too large"
_FURTHER_BAND = "its alpha band is nowhere opaque, so it is no transparency and is not read"
_MAY_BE_DEEP = (".png", ".tif", ".tiff")
_WINDOW_SAMPLE = 256
_CHUNK_BYTES = 2**23

Result = TypeVar("Result")
File = Path | bytes  # or its content


class UnreadableImage(Exception):
    pass


class Picture(NamedTuple):
    pixels: np.ndarray  # uint8 [H, W, C], upright, with transparency on white
    note: str  # what the user should know of how it was read, or nothing


def read_image(path: File, frame: Frame) -> Picture:
    def read(image: Image.Image, file: IO[bytes]) -> Picture:
        # A phone's JPEG has further frames for depth and brightness, which are no pages.
        has_pages = image.format != "MPO" and getattr(image, "is_animated", False)
        is_deep = depth.is_deep(image)
        seen, note = _as_seen(image, file, frame, 2 * max(frame.shape[:2]))
        pixels = frame.apply(seen)
        if has_pages:
            note = "only its first page or frame is read"
        elif image.format == "JPEG" and repair.is_filled_with_zeros(file):
            note = "it ends in zeros, and lacks a part of its picture"
        elif is_deep and not frame.window:
            note = "it has more than 8 bits and is read at full scale; see data.window"
        elif is_deep and not np.ptp(pixels) and pixels.max() in (0, 255):
            note = f"it lies wholly outside data.window={frame.window[0]:g},{frame.window[1]:g}"
        return Picture(pixels, note)

    picture, is_repaired = _read_or_repair(path, read)
    if is_repaired:
        return picture._replace(note="; ".join(filter(None, [_REPAIRED, picture.note])))
    return picture


def framed(image: Image.Image, frame: Frame) -> np.ndarray:
    """As `read_image`, for an image that the caller has opened. That one stays as it is."""
    try:
        upright = ImageOps.exif_transpose(image)
    except Exception:  # Damaged tags can make Pillow raise nearly anything.
        upright = image.copy()
        repair.keep_only_orientation(upright)
        ImageOps.exif_transpose(upright, in_place=True)
    if frame.window and upright.mode.startswith(("I", "F")):
        upright = Image.fromarray(depth.windowed(np.asarray(upright), frame.window))
    if transparency.has_further_band(upright):
        upright = transparency.without_alpha(upright)
    return frame.apply(transparency.on_white(depth.full_scale(upright)))


def read_preview(path: Path, window: depth.Window, side: int) -> Image.Image:
    """In RGB, with its own proportions and no side above `side`."""

    def read(image: Image.Image, file: IO[bytes]) -> Image.Image:
        return _as_seen(image, file, Frame(window=window), side)[0].convert("RGB")

    preview, _ = _read_or_repair(path, read)
    preview.thumbnail((side, side))
    return preview


def decode_chunks(
    paths: Iterable[File], frame: Frame, length: int = 0
) -> Iterator[list[Picture | UnreadableImage]]:
    """Decodes on all cores, in order, and one chunk ahead of the reader."""

    def attempt(path: File) -> Picture | UnreadableImage:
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


def frame_for_files(frame: Frame, sample: Sequence[File], side: int = DEFAULT_SIDE) -> Frame:
    """Small images of one size keep it; all others become square. Colour unless told otherwise."""
    sizes = set()
    for path in [] if frame.height else sample:
        with contextlib.suppress(UnreadableImage), _quiet_decoders():
            size, _ = _read_or_repair(path, lambda image, file: image.size)
            sizes.add(size)
    largest = max(map(max, sizes), default=0)
    if len(sizes) == 1 and largest <= max(side, LARGEST_KEPT_SIDE):
        width, height = sizes.pop()
    else:
        width = height = min(side, max(largest, DEFAULT_SIDE))
    return frame.completed(height, width, 3)


def window_for_files(root: Path, names: Sequence[str]) -> depth.Window:
    """From a sample of the deep images. It looks at every header, so a few are not missed."""
    candidates = [name for name in names if name.lower().endswith(_MAY_BE_DEEP)]

    def deep_samples(image: Image.Image, file: IO[bytes]) -> np.ndarray | None:
        return depth.samples(image, file)[0] if depth.is_deep(image) else None

    def deep_images() -> Iterator[np.ndarray]:
        for position in np.random.RandomState(0).permutation(len(candidates)):
            with contextlib.suppress(UnreadableImage):
                values, _ = _read_or_repair(root / candidates[position], deep_samples)
                if values is not None:
                    yield values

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
    import pi_heif

    pi_heif.register_heif_opener()
    return "HEIF"


@functools.cache
def _wide_tiff_reader() -> str:
    wide = depth.WideTiff
    Image.register_open(wide.format, wide, lambda start: start[:2] in (b"II", b"MM"))
    return wide.format


def _read_or_repair(
    path: File, read: Callable[[Image.Image, IO[bytes]], Result]
) -> tuple[Result, bool]:
    """With whether the file needed a repair."""
    try:
        with _opened(path) as (image, file):
            return read(image, file), False
    except UnreadableImage:
        with _opened(path, repairs=True) as (image, file):
            repair.keep_only_orientation(image)
            return read(image, file), True


@contextlib.contextmanager
def _opened(path: File, repairs: bool = False) -> Iterator[tuple[Any, IO[bytes]]]:
    try:
        # Given a path, Pillow maps a plain TIFF into memory, and then garbles a rotated one.
        with io.BytesIO(path) if isinstance(path, bytes) else open(path, "rb") as original:
            file = repair.repaired(original) if repairs else original
            with Image.open(file, formats=_formats_for(file)) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise Image.DecompressionBombError
                yield image, file
    except Image.DecompressionBombError:
        raise UnreadableImage(f"larger than the limit of {MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        unknown = f"not an image in a known format ({', '.join(FORMATS)})"
        kind = "" if isinstance(path, bytes) else kind_by_content(path)
        raise UnreadableImage(f"it is {kind}" if kind else unknown) from None
    except ModuleNotFoundError as error:  # The file is not at fault, so it must not be skipped.
        name = "an image" if isinstance(path, bytes) else path
        raise UserError(f"{name}: {missing_package(error)}") from error
    except Exception as error:  # A damaged file can make a decoder raise nearly anything.
        raise UnreadableImage(getattr(error, "strerror", None) or str(error)) from error


def _as_seen(
    image: Image.Image, file: IO[bytes], frame: Frame, side: int
) -> tuple[Image.Image, str]:
    """With a note, or nothing."""
    has_further_band = False
    if frame.window and depth.is_deep(image):
        image, has_further_band = _through_window(image, file, frame)
    elif transparency.has_premultiplied_band(image, file):
        as_stored = dataclasses.replace(frame, window=(0, 255))
        image, has_further_band = _through_window(image, file, as_stored)
    image.draft(None, (side, side))  # A large JPEG then decodes at down to an eighth.
    ImageOps.exif_transpose(image, in_place=True)
    if transparency.has_further_band(image):
        image, has_further_band = transparency.without_alpha(image), True
    note = _FURTHER_BAND if has_further_band else ""
    return transparency.on_white(depth.full_scale(image)), note


def _through_window(image: Image.Image, file: IO[bytes], frame: Frame) -> tuple[Image.Image, bool]:
    """With whether it has a further band that is marked as alpha."""
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    values, opacity = depth.samples(image, file)
    pixels, has_further_band = depth.windowed(values, frame.window), False
    if opacity is not None:
        has_further_band = transparency.is_further_band(values, opacity, 1)
    if opacity is not None and not has_further_band:
        pixels = np.rint(255 - opacity * (255 - pixels)).astype(np.uint8)
    converted = Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)
    converted.getexif()[ExifTags.Base.Orientation] = orientation
    return converted, has_further_band
