"""Scores a finished run on labelled images that it was not made from."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from adsh_prg.data.folders.label_sources import Labelling
from adsh_prg.data.folders.layout import read_layout
from adsh_prg.data.folders.listing import Listing, list_images
from adsh_prg.data.folders.problems import Problems, listed
from adsh_prg.data.folders.roles import Layout
from adsh_prg.data.labels.columns import Columns
from adsh_prg.data.settings import read_conditions, read_renames
from adsh_prg.data.sources.settings import DataSettings
from adsh_prg.data.splits.lineage import content_mark
from adsh_prg.errors import UserError
from adsh_prg.inference.batches import classified_files
from adsh_prg.inference.drift import warning_of_drift
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.probe.scores import confusion_matrix
from adsh_prg.progress import logger
from adsh_prg.runs.results.sheet import sheet_of
from adsh_prg.runs.summary import Summary
from adsh_prg.schema import fields_of

SETTINGS = ("data.where", "data.exclude", "data.rename", "data.subfolders")


def evaluate_on(
    run: TrainedRun,
    root: Path,
    label_files: Sequence[Path],
    columns: Columns,
    settings: Mapping[str, str] | None = None,
) -> Summary:
    """It scores every row of the label files, but for images whose label the model learnt from.

    The run's `data.exclude` and `data.rename` apply, unless the `settings` give others.
    """
    if not root.is_dir():
        raise UserError(f"--on {root} is no folder")
    problems = Problems(run.record.inputs.data.meant)
    fields = fields_of(DataSettings, "data.")
    parsed = {name: fields[name].read(name, value) for name, value in (settings or {}).items()}
    listing, layout = _read(run, root, label_files, columns, parsed, problems)
    given = layout.test or layout.train
    labels = {at: label for at, label in sorted(given.items()) if label.text}
    classes = run.predictor.class_names
    numbers = run.class_numbers()
    strangers = set(run.record.split_settings.strangers) - numbers.keys()
    if left_out := {at for at, label in labels.items() if label.text in strangers}:
        logger.warning(f"{len(left_out):,} image(s) of the run's split.strangers are not scored")
        labels = {at: label for at, label in labels.items() if at not in left_out}
    for label in {label.text: label for label in labels.values()}.values():
        if label.text not in numbers:
            problems.add(f"classes that {run.folder.path} does not know", str(label))
    problems.raise_any(root)
    if not labels:
        raise UserError(f"{root} has no class subfolders; give --labels=FILE.csv")
    if conflicts := [f"{listing.names[at]}: {why}" for at, why in layout.conflicts.items()]:
        logger.warning(listed("these are not scored", conflicts))

    trained = set(run.learnt)
    positions, scored, known = iter(labels), [], 0
    chunks = classified_files(run.predictor, root, [listing.names[at] for at in labels])
    for chunk in warning_of_drift(run.folder, run.predictor, chunks):
        read = [at for is_read, at in zip(chunk.is_read, positions, strict=False) if is_read]
        for row, at in enumerate(read):
            if (mark := content_mark(chunk.inputs[row])) in trained:
                known += 1
            else:
                guess = int(chunk.probabilities[row].argmax())
                scored.append((numbers[labels[at].text], guess, layout.groups.get(at, mark)))
    if not scored:
        raise UserError(f"{run.folder.path} was trained on every labelled image of {root}")
    if known:
        logger.warning(f"{known:,} image(s) are not scored, since the model learnt their labels")
    truth, guesses, groups = map(np.array, zip(*scored, strict=True))
    confusion = confusion_matrix(truth, guesses, len(classes))
    groups = np.unique(groups, return_inverse=True)[1]
    sheet = sheet_of("new", confusion, truth, groups, classes, run.label_counts)
    return run.identified(sheet)


def _read(
    run: TrainedRun,
    root: Path,
    label_files: Sequence[Path],
    columns: Columns,
    settings: Mapping[str, Any],
    problems: Problems,
) -> tuple[Listing, Layout]:
    """The run's own patterns and names need not occur among the new images."""
    listing = list_images(
        root, exclude=settings.get("data.exclude", run.record.inputs.data.exclude)
    )
    if "data.exclude" not in settings:
        listing.exclusions = {pattern: n for pattern, n in listing.exclusions.items() if n}
    listing.warn()
    labelling = Labelling(
        label_files,
        columns,
        corrections=None,
        is_optional=True,
        classes={name: name for name in run.predictor.class_names},
        where=read_conditions(settings.get("data.where", ())),
        renames=read_renames(settings.get("data.rename", ())),
        subfolders=settings.get("data.subfolders", "auto"),
        has_parts=not label_files or bool(columns.split),
    )
    layout = read_layout(listing, labelling, problems)
    if "data.rename" not in settings:
        layout.rename(read_renames(run.record.inputs.data.rename))
    return listing, layout
