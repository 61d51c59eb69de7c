"""Lays a heat map over each photo, which shows the parts that speak for a class."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage, special

from adsh_prg.data.images.files import UnreadableImage, read_preview
from adsh_prg.errors import UserError
from adsh_prg.files import replacing
from adsh_prg.inference.attention_map import AttentionMaps
from adsh_prg.inference.heat_map import heat_map, scaled
from adsh_prg.inference.predictor import Predictor
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.progress import logger, reported
from adsh_prg.spreadsheet import Table

_SHOWN_SIDE, _LEAST_SHOWN_SIDE = 1024, 256
_ATTENTION_WEIGHT, _PATCH_BLUR = 2.0, 0.8
_GLOW, _GLOW_SHARE, _DIMMED = np.array([255, 210, 0]), 0.3, 0.3


def class_to_explain(run: TrainedRun, name: str | None) -> int | None:
    if name is None:
        return None
    if name not in (numbers := run.class_numbers()):
        known = ", ".join(run.predictor.class_names[:20])
        raise UserError(f"the model has no class {name!r}; it has {known}")
    return numbers[name]


class Explainer:
    def __init__(self, predictor: Predictor) -> None:
        if len(predictor.class_names) < 2:
            raise UserError("the model has only one class left, so nothing speaks for it")
        self._predictor, self._frame = predictor, predictor.frame  # A model of vectors has none.
        self._attention = AttentionMaps.of(predictor)

    def heat(self, photo: Image.Image, label: int | None) -> tuple[np.ndarray, int]:
        """With the class that it is for, which without a `label` is the predicted one."""
        predictor, small = self._predictor, photo.copy()
        small.thumbnail((2 * max(self._frame.shape[:2]),) * 2)
        inputs = predictor.inputs_of_images([small])
        wanted = int(predictor.logits(inputs).argmax()) if label is None else label

        def log_odds(images: Sequence[np.ndarray]) -> np.ndarray:
            logits = predictor.logits(
                predictor.inputs_of_images(list(map(Image.fromarray, images)))
            )
            return logits[:, wanted] - special.logsumexp(np.delete(logits, wanted, 1), axis=1)

        heat = heat_map(np.asarray(small), log_odds)
        if self._attention:  # Covers alone often mislead DINOv2.
            patches = self._attention(self._frame.apply(small), inputs[0], wanted)
            spread = _resized(ndimage.gaussian_filter(patches, _PATCH_BLUR), small.size)
            heat = scaled(heat + _ATTENTION_WEIGHT * scaled(spread))
        return heat, wanted

    def picture(self, path: Path, label: int | None) -> tuple[Image.Image, int]:
        """The photo, dimmed but for the parts that speak for the class, and that class."""
        photo = read_preview(path, self._frame.window, _SHOWN_SIDE)
        heat, label = self.heat(photo, label)
        scale = max(1, _LEAST_SHOWN_SIDE // max(photo.size))
        photo = photo.resize((scale * photo.width, scale * photo.height), Image.Resampling.NEAREST)
        heat = _resized(heat, photo.size)[..., None]
        lit = np.asarray(photo) * (_DIMMED + (1 - _DIMMED) * heat)
        pixels = lit + _GLOW_SHARE * heat * (_GLOW - lit)
        return Image.fromarray(pixels.round().astype(np.uint8)), label


def write_explanations(
    run: TrainedRun,
    root: Path,
    names: Sequence[str],
    output: Path,
    label: str | None = None,
    overwrite: bool = False,
) -> Table:
    """A JPEG for each of the files below `root`. Returns their `path`, `label` and `file`."""
    wanted, files = class_to_explain(run, label), _output_files(root, names, output, overwrite)
    explainer = Explainer(run.predictor)
    rows: list[tuple[str, str | None, str | None]] = []
    with reported(len(names), "image", "explaining") as advance:
        for name, file in zip(names, files, strict=True):
            try:
                image, found = explainer.picture(root / name, wanted)
            except UnreadableImage as error:
                logger.warning(f"{root / name} gets no heat map: {error}")
                rows.append((name, None, None))
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                with replacing(file) as opened:
                    image.save(opened, "JPEG", quality=90)
                rows.append((name, run.predictor.class_names[found], str(file)))
            advance(1)
    if not any(file for *_, file in rows):
        raise UserError("none of the images could be read")
    return dict(zip(("path", "label", "file"), zip(*rows, strict=True), strict=True))


def _resized(values: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    image = Image.fromarray(values.astype(np.float32))
    return np.asarray(image.resize(size, Image.Resampling.BILINEAR))


def _output_files(root: Path, names: Sequence[str], output: Path, overwrite: bool) -> list[Path]:
    """They keep the images' subfolders and whole names, so that no two can collide."""
    if output.exists() and not output.is_dir():
        raise UserError(f"{output} is a file; give a folder")
    paths = [Path(os.path.abspath(root / name)) for name in names]
    base = Path(os.path.commonpath([path.parent for path in paths]))
    if root != Path() and output.resolve().is_relative_to(root.resolve()):
        raise UserError(f"{output} is inside {root}, where the maps would pass for photos")
    files = [output / f"{path.relative_to(base)}.why.jpg" for path in paths]
    if not overwrite and (taken := next((file for file in files if file.exists()), None)):
        raise UserError(f"{taken} exists; pass --overwrite to replace it")
    return files
