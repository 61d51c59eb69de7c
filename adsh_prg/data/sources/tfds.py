"""`tfds:NAME`. A child process prepares it, so that training never loads TensorFlow."""

import dataclasses
import importlib.util
import json
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from adsh_prg.data import cache
from adsh_prg.data.dataset import Dataset
from adsh_prg.data.images.frame import Frame
from adsh_prg.data.settings import EVERYTHING
from adsh_prg.errors import UserError
from adsh_prg.progress import logger

ERROR_FILE = "error.txt"
WARNING_FILE = "warning.txt"
IF_MEANT = "if that archive is meant, give --config.data.meant=archive"
_EXTRA = ("tensorflow", "tensorflow_datasets", "importlib_resources")
_ON_THE_HUB = {
    "cifar10": "hf:uoft-cs/cifar10",
    "cifar100": "hf:uoft-cs/cifar100 --config.data.label_column=fine_label",
    "fashion_mnist": "hf:zalando-datasets/fashion_mnist",
    "food101": "hf:ethz/food101",
    "mnist": "hf:ylecun/mnist",
    "svhn_cropped": "hf:ufldl-stanford/svhn/cropped_digits",
}


def load_tfds(
    name: str, cache_root: Path, frame: Frame, archive: str, meant: Sequence[str]
) -> Dataset:
    if not re.fullmatch(r"\w[\w./:*-]*", name):
        raise UserError(f"data.source: {name!r} is no TFDS name, such as tfds:cifar10")
    entry = cache_root / "tfds" / (re.sub(r"[/:*]", "+", name) + frame.suffix)
    any_archive = "archive" in meant or EVERYTHING in meant
    job = {"name": name, "frame": dataclasses.asdict(frame), "any_archive": any_archive}
    dataset = cache.cached(entry, lambda draft: _prepare(draft, job, archive, cache_root))
    if (entry / WARNING_FILE).exists():
        if dataset.test and np.array_equal(dataset.train.inputs[:8], dataset.test.inputs[:8]):
            raise UserError(f"the test images in {entry} are its training images; delete it")
        origin = f"{entry}: {(entry / WARNING_FILE).read_text('utf-8')}"
        if not any_archive:
            raise UserError(f"{origin}. Delete it to prepare it again, or {IF_MEANT}")
        logger.warning(origin)
    return dataset


def _prepare(draft: Path, job: dict[str, Any], archive: str, cache_root: Path) -> None:
    name = job["name"]
    if not all(map(importlib.util.find_spec, _EXTRA)):
        other = "Or give it as hf:OWNER/NAME, if the Hugging Face Hub has it"
        if same := _ON_THE_HUB.get(name.partition(":")[0]):
            other = f"The same images need none with --config.data.source={same}"
        raise UserError(
            f"tfds:{name} is not in {cache_root} yet, and preparing it needs TensorFlow: run "
            "`make install` or `pip install '.[tfds]'`, or run `adsh-prg prepare` on another "
            f"machine and copy its cache here. {other}"
        )
    if archive and "://" not in archive:
        archive = str(Path(archive).expanduser().absolute())
        if not Path(archive).exists():
            raise UserError(f"data.archive {archive} does not exist")
    logger.info(f"Preparing tfds:{name} in {cache_root}; this happens once.")
    job = job | {"draft": str(draft), "archive": archive}
    search_path = [str(Path(__file__).parents[3]), *filter(None, [os.environ.get("PYTHONPATH")])]
    quiet = {"TF_CPP_MIN_LOG_LEVEL": "3", "CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"}
    on_terminal = sys.stderr.isatty()
    worker = subprocess.run(
        [sys.executable, "-m", "adsh_prg.data.sources.tfds_worker", json.dumps(job)],
        env={**os.environ, **quiet, "PYTHONPATH": os.pathsep.join(search_path)},
        stdout=subprocess.DEVNULL,
        stderr=None if on_terminal else subprocess.DEVNULL,
        check=False,
    )
    if worker.returncode:
        report = draft / ERROR_FILE
        reason = report.read_text("utf-8") if report.exists() else f"exit code {worker.returncode}"
        raise UserError(f"cannot prepare tfds:{name}: {reason}")
