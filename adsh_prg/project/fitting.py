"""Fits a new model, in a folder whose earlier model stays usable meanwhile."""

import contextlib
import dataclasses
import os
import secrets
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from adsh_prg.data.dataset import UNLABELED, Dataset
from adsh_prg.data.sources import has_photos
from adsh_prg.data.splits.checks import training_labels
from adsh_prg.errors import UserError
from adsh_prg.features.datasets import find_encoders
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.parallel import cluster
from adsh_prg.progress import OF_LABELS, announce, logger
from adsh_prg.project import subfolders
from adsh_prg.project.changes import describe_changes
from adsh_prg.project.graphs import GraphCache
from adsh_prg.project.labels.store import LabelStore
from adsh_prg.project.memory import next_round, project_record
from adsh_prg.project.naming import announce_cost, with_encoder_for_names
from adsh_prg.project.probe_run import ProbeRun
from adsh_prg.project.reading import Reading
from adsh_prg.project.settings import ENCODERS_FOR_NAMES, HOW_TO_READ_TEXT, Given
from adsh_prg.project.trust.copies import warn_of_misleading_copies
from adsh_prg.project.trust.drawing import with_new_checks
from adsh_prg.project.trust.earlier_models import EarlierModels, have_same_labels, labels_digest
from adsh_prg.project.trust.rounds import with_rounds
from adsh_prg.project.trust.sample import sample_of
from adsh_prg.runs import renewal
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.journal.model_classes import class_keys
from adsh_prg.runs.record import Record, shared_record
from adsh_prg.runs.results.advice import describe_uncovered
from adsh_prg.runs.results.scored import Scored
from adsh_prg.runs.results.text import describe_scores
from adsh_prg.runs.results.writing import write_record
from adsh_prg.runs.summary import Summary

_REMEMBERED = ("class_names", "labeled_counts", "balanced_accuracy", "per_class_recall")
_LONGEST_HISTORY = 100


class TooFewLabels(UserError):
    """The images are embedded and the run is recorded, but it has no model."""


def fit(given: Given, workdir: Path, labels: LabelStore, graphs: GraphCache) -> Summary:
    """Fits a model to all that the project was given, now and earlier."""
    renewed = _Round(given, workdir, labels)
    dataset, earlier = renewed.dataset, renewed.earlier
    _mention_unlearnt(renewed.settings.data.classes, dataset)
    learnt = _learnt_classes(dataset)
    if len(learnt) < 2:
        besides = " besides the checks', which never train" if dataset.checks else ""
        if earlier and earlier.has_model:
            raise UserError(
                f"there are labels for {len(learnt)} class(es){besides}, and {workdir} "
                "holds a model; give it more --labels, or use another --workdir"
            )
        renewed.record_without_model()
        raise TooFewLabels(
            f"the images are embedded, and a model needs labels of two classes{besides}"
        )
    if only_checked := sorted(set(dataset.class_names) - learnt):
        logger.warning(
            f"only checks have the class(es) {', '.join(only_checked)}. Checks never train, so "
            "the model does not learn those, and gets them wrong; label another photo of each",
            extra=OF_LABELS,
        )
    if dataset.encoder:
        warn_of_misleading_copies(dataset)
    summary = renewed.fit(graphs)
    logger.info(describe_scores(summary))
    if uncovered := describe_uncovered(summary):
        logger.warning(uncovered, extra=OF_LABELS)
    return summary


def create(given: Given, workdir: Path, labels: LabelStore) -> None:
    """Embeds the images, and records the run without fitting a model."""
    _Round(given, workdir, labels).record_without_model()


class _Round:
    """A new run that is to replace the one in `workdir`. Making one reads and embeds the photos."""

    def __init__(self, now: Given, workdir: Path, labels: LabelStore) -> None:
        self.earlier = earlier = shared_record(lambda: project_record(workdir))
        given = Given(cluster.on_primary(lambda: next_round(workdir, earlier, now).values))
        given = with_encoder_for_names(given, now, earlier)
        self._last_run, settings = RunFolder(renewal.current(workdir)), given.surveyed_settings()
        choice = cluster.on_primary(lambda: subfolders.earlier_choice(settings, self._last_run))
        self.settings = settings = settings.with_data(subfolders=choice)
        has_features = earlier and earlier.inputs.encoder.name == settings.encoder.name
        is_for_names = settings.encoder.name == ENCODERS_FOR_NAMES
        if is_for_names and not has_features and has_photos(settings.data.source):
            announce_cost(settings)
        if settings.data.descriptions and (texts := find_encoders(settings).texts):
            # So that one that is too long is refused before any photo is embedded.
            texts.of_classes(settings.data.descriptions)

        self._workdir, self._labels, self._automatic = workdir, labels, given.automatic
        self._draft = RunFolder(cluster.on_primary(lambda: str(renewal.draft_in(workdir))))
        self._reading = Reading(settings, workdir, labels, earlier)
        self.dataset = self._reading.dataset
        if earlier:
            subfolders.warn_of_new_classes(self.dataset, earlier)

    def fit(self, graphs: GraphCache) -> Summary:
        sample, settings = None, subfolders.decided(self.settings, self.dataset)
        if photos := self._reading.photos:
            self.dataset = with_new_checks(
                self._labels, photos, self.dataset, settings.seed, self.earlier
            )
            sample = sample_of(self._labels, photos, self.dataset, self._last_run)
        probe_run = ProbeRun(settings, self.dataset, self._automatic, sample)
        probe_run.record = self._completed(probe_run.record)
        with self._replacing_run():
            logger.info(probe_run.describe(self._workdir))
            summary = probe_run.fit(self._draft if cluster.is_primary() else None, graphs)
            cluster.on_primary(lambda: self._compare_rounds(summary, probe_run.scored))
            return Summary.shared(self._draft)

    def record_without_model(self) -> None:
        facts = {"automatic": self._automatic, "split": ""}
        record = self._completed(Record.of("project", self.settings.fields, self.dataset, **facts))
        with self._replacing_run():
            cluster.on_primary(lambda: self._write_without_model(record))

    def _write_without_model(self, record: Record) -> None:
        write_record(self._draft, self.dataset, record)
        if photos := self._reading.photos:  # so that the first model knows which joined later
            earlier = self._last_run.read_arrays("covered_photos")
            self._draft.write_arrays("covered_photos", {"pictures": photos.pictures, **earlier})

    def _completed(self, record: Record) -> Record:
        def facts() -> dict[str, Any]:
            with self._labels.reading() as state:
                return {
                    "project": self.earlier.project if self.earlier else secrets.token_hex(8),
                    "class_keys": class_keys(state, record.class_names),
                    "label_revision": state.revision,
                }

        return dataclasses.replace(
            record,
            folder=os.path.abspath(self._workdir),
            labels=labels_digest(self.dataset),
            **cluster.on_primary(facts),
        )

    def _compare_rounds(self, summary: Summary, scored: Scored | None) -> None:
        """Keeps the model that is about to be replaced, and completes the new one's summary."""
        announce("Comparing the rounds")
        new, models = TrainedRun.open(self._draft.path), EarlierModels(self._workdir)
        with contextlib.suppress(UserError):  # It has no model, or a damaged one.
            if self.earlier and not have_same_labels(self.earlier, new.record):
                models.add(TrainedRun.open(self._workdir))
        with contextlib.suppress(UserError):
            if changes := describe_changes(RunFolder(self._workdir), self._draft):
                logger.info(changes)
        with self._labels.reading() as state:
            summary = with_rounds(summary, new, self.dataset, scored, models, state)
        summary.write(self._draft)

    @contextlib.contextmanager
    def _replacing_run(self) -> Iterator[None]:
        workdir, draft = self._workdir, self._draft
        with contextlib.ExitStack() as held:
            cluster.on_primary(lambda: held.enter_context(renewal.renewing(workdir, draft.path)))
            yield
            cluster.on_primary(lambda: _extend_history(RunFolder(workdir), draft))
        cluster.on_primary(self._reading.keep_photos)


def _mention_unlearnt(named: Sequence[str], dataset: Dataset) -> None:
    renames = dataset.decisions.renames if dataset.decisions else {}
    unlearnt = sorted(set(named) - {*dataset.class_names, *renames})
    if unlearnt and dataset.descriptions:
        logger.info(f"Left out, since they were deleted in the page: {', '.join(unlearnt)}")
    elif unlearnt:
        logger.warning(
            f"{', '.join(unlearnt)} have no label, and this run cannot learn from names; "
            f"for that, {HOW_TO_READ_TEXT}"
        )


def _learnt_classes(dataset: Dataset) -> set[str]:
    labels = training_labels(dataset)
    labeled = {dataset.class_names[label] for label in np.unique(labels[labels != UNLABELED])}
    return labeled | dataset.descriptions.keys()


def _extend_history(earlier: RunFolder, draft: RunFolder) -> None:
    summary = draft.read("summary")
    if summary is None:
        return
    models = (earlier.read("history") or {"models": []})["models"]
    entry = {key: summary[key] for key in _REMEMBERED}
    if entry not in models[-1:]:
        models.append(entry)
    draft.write("history", {"models": models[-_LONGEST_HISTORY:]}, indent=None)
