"""`tfds:NAME`. A child process prepares it, so that training never loads TensorFlow."""

import dataclasses
import importlib.util
import json
import os
import re
import subprocess
import sys
from pathlib import Path

from adsh_prg.data import cache
from adsh_prg.data.dataset import Dataset
from adsh_prg.data.images.frame import Frame
from adsh_prg.errors import UserError
from adsh_prg.progress import logger

ERROR_FILE = "error.txt"
WARNING_FILE = "warning.txt"
_EXTRA = ("tensorflow", "tensorflow_datasets", "importlib_resources")


def load_tfds(name: str, cache_root: Path, frame: Frame, archive: str) -> Dataset:
    if not re.fullmatch(r"\w[\w./:*-]*", name):
        raise UserError(f"data.source: {name!r} is no TFDS name, such as tfds:cifar10")
    entry = cache_root / "tfds" / (re.sub(r"[/:*]", "+", name) + frame.suffix)
    dataset = cache.cached(entry, lambda draft: _prepare(draft, name, frame, archive, cache_root))
    if (entry / WARNING_FILE).exists():
        logger.warning(f"{entry}: {(entry / WARNING_FILE).read_text('utf-8')}")
    return dataset


def _prepare(draft: Path, name: str, frame: Frame, archive: str, cache_root: Path) -> None:
    if not all(map(importlib.util.find_spec, _EXTRA)):
        raise UserError(
            f"tfds:{name} is not in {cache_root} yet, and preparing it needs TensorFlow: run "
            "`make install` or `pip install '.[tfds]'`, or run `adsh-prg prepare` on another "
            "machine and copy its cache here"
        )
    if archive and "://" not in archive:
        archive = str(Path(archive).expanduser().absolute())
        if not Path(archive).exists():
            raise UserError(f"data.archive {archive} does not exist")
    logger.info(f"Preparing tfds:{name} in {cache_root}; this happens once.")
    job = {
        "draft": str(draft),
        "name": name,
        "frame": dataclasses.asdict(frame),
        "archive": archive,
    }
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
