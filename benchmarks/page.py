"""Whether the heat map points at a pasted object, and whether Unfamiliar finds strays by names.

python -m benchmarks.page --flowers=DIR --trashnet=DIR [--seed=0]
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from adsh_prg import Project
from adsh_prg.inference.explain import Explainer
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.project.settings import ENCODERS_FOR_NAMES
from benchmarks.contest import print_table

_SIDE, _OBJECT, _LABELLED, _SCORED = 224, 44, 80, 20
_WASTE, _STRAYS, _LOOKED_AT = 700, 20, 60
_QUICK = {"folds": 0, "report": False}


def pointing(options: argparse.Namespace, encoder: str, kind: str, scratch: Path) -> list[str]:
    """Every other waste photo gets the object, which covers a 26th of it."""
    rng, corners = np.random.default_rng(options.seed), {}
    waste, flowers = _shuffled(options.trashnet, rng), _shuffled(options.flowers, rng)
    (photos := scratch / "photos").mkdir()
    for number in range(_LABELLED + _SCORED):
        photo = Image.open(waste[number]).convert("RGB").resize((_SIDE, _SIDE))
        if number % 2 or number >= _LABELLED:
            left, top = corners[number] = rng.integers(0, _SIDE - _OBJECT, 2).tolist()
            if kind == "a red disc":
                ImageDraw.Draw(photo).ellipse((left, top, left + _OBJECT, top + _OBJECT), "red")
            else:
                photo.paste(Image.open(flowers[number]).resize((_OBJECT, _OBJECT)), (left, top))
        photo.save(photos / f"{number}.png")
    labels = {f"{n}.png": "with" if n in corners else "without" for n in range(_LABELLED)}
    Project(scratch / "run", photos, labels, encoder=encoder, overrides=_QUICK).fit()

    predictor, hits, found, start = (
        TrainedRun.open(scratch / "run").predictor,
        0,
        0,
        time.monotonic(),
    )
    explainer = Explainer(predictor)
    for number in range(_LABELLED, _LABELLED + _SCORED):
        photo = Image.open(photos / f"{number}.png")
        heat, _ = explainer.heat(photo, 0)
        offset = np.array(np.unravel_index(heat.argmax(), heat.shape))[::-1] - corners[number]
        hits += bool(((offset >= 0) & (offset <= _OBJECT)).all())
        found += predictor.logits(predictor.inputs_of_images([photo])).argmax() == 0
    seconds = (time.monotonic() - start) / _SCORED
    return [encoder, kind, f"{found} of {_SCORED}", f"{hits} of {_SCORED}", f"{seconds:.1f}"]


def strays(options: argparse.Namespace, scratch: Path) -> int:
    rng = np.random.default_rng(options.seed)
    waste, flowers = _shuffled(options.trashnet, rng), _shuffled(options.flowers, rng)
    (photos := scratch / "photos").mkdir()
    for number, file in enumerate([*flowers[:_STRAYS], *waste[:_WASTE]]):
        shutil.copy(file, photos / f"{number:03}.jpg")
    classes = sorted({file.parent.name for file in waste})
    project = Project(scratch / "run", photos, classes=classes, overrides=_QUICK)
    project.fit()
    return int(np.sum(project.collection().strays_first()[:_LOOKED_AT] < _STRAYS))


def _shuffled(root: Path, rng: np.random.Generator) -> list[Path]:
    files = sorted(root.glob("*/*"))
    return [files[at] for at in rng.permutation(len(files))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("flowers", "trashnet"):
        parser.add_argument(f"--{name}", type=Path, required=True, help="a folder of CLASS/*")
    parser.add_argument("--seed", type=int, default=0, help="those from 100 are for development")
    options, rows = parser.parse_args(), []
    for encoder in ENCODERS_FOR_NAMES.split(","):
        for kind in ("a red disc", "a flower"):
            with tempfile.TemporaryDirectory() as scratch:
                rows.append(pointing(options, encoder, kind, Path(scratch)))
    print_table(["encoder", "object", "the model finds it", "the peak is on it", "seconds"], rows)
    with tempfile.TemporaryDirectory() as scratch:
        found = strays(options, Path(scratch))
    print(f"{found} of {_STRAYS} flowers are among the first {_LOOKED_AT} of Unfamiliar.")


if __name__ == "__main__":
    main()
