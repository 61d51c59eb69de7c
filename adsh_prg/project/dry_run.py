"""Shows what `fit` would make of the photos and labels. It embeds and writes nothing."""

import hashlib
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from adsh_prg.data.folders.image_store import Decoded
from adsh_prg.data.folders.survey import Decisions, Survey
from adsh_prg.data.images.frame import Frame
from adsh_prg.data.labels.corrections import read_corrections
from adsh_prg.data.overview import examples_by_class
from adsh_prg.data.sources import has_photos, load_dataset
from adsh_prg.data.splits.strangers import with_strangers
from adsh_prg.data.text import clean
from adsh_prg.errors import UserError
from adsh_prg.files import REVIEW_TABLE
from adsh_prg.progress import logger
from adsh_prg.project.memory import next_round, project_record
from adsh_prg.project.settings import Given
from adsh_prg.runs.journal.class_names import folded
from adsh_prg.runs.journal.file import Journal
from adsh_prg.runs.journal.state import numbers_by_name


def dry_run(workdir: Path, given: Given) -> None:
    """What is not `given` stays as the run in `workdir` has it."""
    settings = next_round(workdir, project_record(workdir), given).settings()
    data = settings.data
    if data.source.startswith(("tfds:", "hf:")):
        raise UserError("--dry-run downloads nothing; use prepare for a set of TFDS or of the Hub")
    has_decisions = (workdir / REVIEW_TABLE).exists()

    # An .npz or Parquet can only be read through a cache.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        dataset = load_dataset(
            **{**vars(data), "cache_dir": cache},
            store=_Unopened(),
            needs_labels=False,
            find_decisions=(lambda survey: _decisions(workdir, survey)) if has_decisions else None,
            names_count=bool(data.classes),
        )
        dataset = with_strangers(dataset, settings.split.strangers)
        logger.info(f"\n{examples_by_class(dataset)}\n")
    if checks := sum(x.is_check for x in Journal(workdir).read().photos.values()):
        logger.info(f"The counts include any labels of the {checks:,} checks, which never train.")
    if has_photos(data.source):
        logger.info("No image was decoded, so fit may still find damaged and identical ones.")
    logger.info("This was a dry run: nothing was embedded, trained or saved.")


class _Unopened:
    """A store that takes each file for a readable picture unlike any other."""

    def load(self, root: Path, names: Sequence[str], frame: Frame) -> Decoded:
        decoded = Decoded.none_of(len(names))
        decoded.rows[:] = 0
        decoded.digests[:] = [hashlib.sha256(os.fsencode(name)).digest()[:16] for name in names]
        return decoded._replace(inputs=np.zeros((1, 1), np.float32))


def _decisions(workdir: Path, survey: Survey) -> Decisions:
    """By path, since following a photo that has moved would need its pixels."""
    rows, state = read_corrections(workdir / REVIEW_TABLE), Journal(workdir).read()
    corrections = {name: rows[clean(name)] for name in survey.names if clean(name) in rows}
    numbers = numbers_by_name(state.classes)
    given = {*survey.labels.values(), *survey.test.values(), *survey.classes}
    renames = {x: state.name_of(numbers[folded(x)]) for x in given if folded(x) in numbers}
    names = {renames.get(name, name) for name in survey.classes}
    names |= {correction.label for correction in corrections.values() if correction.label}
    return Decisions(corrections, renames, {name: name for name in names})
