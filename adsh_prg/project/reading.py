"""Reads a project's photos and label files, and lays the journal over them."""

import dataclasses
import functools
from pathlib import Path

from adsh_prg.data.cache import cache_root
from adsh_prg.data.folders.problems import listed
from adsh_prg.data.folders.survey import Decisions, Survey
from adsh_prg.data.sources import has_photos
from adsh_prg.errors import UserError
from adsh_prg.features.datasets import find_encoders, load_data
from adsh_prg.features.encoders import Encoders
from adsh_prg.features.known import KnownPhotos, Origin, ProjectStore
from adsh_prg.files import REVIEW_TABLE
from adsh_prg.parallel import cluster
from adsh_prg.progress import OF_LABELS, announce, logger
from adsh_prg.project import disputes
from adsh_prg.project.labels.current import CurrentLabels
from adsh_prg.project.labels.photos import Photos
from adsh_prg.project.labels.store import LabelStore
from adsh_prg.project.settings import Settings
from adsh_prg.runs.record import Record


class Reading:
    """Making one reads the data as it is now, and embeds any new photo.

    Args:
        record: That of the project's last round, if it has had one.
        labels_only: Whether it does without near copies, and without an encoder that is missing.
    """

    def __init__(
        self,
        settings: Settings,
        folder: Path,
        labels: LabelStore,
        record: Record | None,
        labels_only: bool = False,
    ) -> None:
        announce("Reading the photos")
        self._labels, self._known = labels, KnownPhotos(folder)
        self.photos: Photos | None = None  # for a folder of images
        self.store: ProjectStore | None = None  # likewise
        if labels_only:
            encoder = dataclasses.replace(settings.encoder, near_copies=False)
            settings = dataclasses.replace(settings, encoder=encoder)
        if has_photos(settings.data.source):
            self.store = self._feature_store(settings, record, labels_only)
        has_journal = cluster.on_primary(lambda: labels.exists)
        self.dataset = load_data(
            settings,
            settings.split.strangers,
            needs_labels=False,
            learns_names=True,
            find_decisions=self._find_decisions if has_journal else None,
            observe=None if has_journal else self._observe,
            store=self.store,
            settled_files=record.inputs.data.labels if record else (),
        )

    def keep_photos(self) -> None:
        """Writes into the run folder which picture each label means, and the photos' features."""
        if self.photos and self.store:
            missed = [record.file for record in self._labels.follow(self.photos).missed]
            self._known.keep(self.store.origin, self.photos.decoded, missed)

    def _feature_store(
        self, settings: Settings, record: Record | None, labels_only: bool
    ) -> ProjectStore:
        origin = self._known.origin if labels_only else None
        if not (record and origin and origin.identity == record.encoder):
            return ProjectStore.of(self._known, find_encoders(settings))
        find = functools.cache(lambda: _encoders_if_at_hand(settings, origin))
        return ProjectStore(self._known, origin, cache_root(settings.data.cache_dir), find)

    def _observe(self, survey: Survey) -> Photos:
        self.photos = Photos(survey, self._known)
        return self.photos

    def _find_decisions(self, survey: Survey) -> Decisions:
        photos = self._observe(survey)

        def decide() -> Decisions:
            current = self._labels.follow(photos)
            for warning in _warnings(current):
                logger.warning(warning, extra=OF_LABELS)
            return current.decisions()

        return Decisions.from_json(cluster.on_primary(decide))


def _encoders_if_at_hand(settings: Settings, origin: Origin) -> Encoders | None:
    try:
        encoders = find_encoders(settings)
    except UserError as error:
        logger.warning(f"new photos get no prediction, since the encoder is missing: {error}")
        return None
    return encoders if Origin.of(encoders) == origin else None


def _warnings(current: CurrentLabels) -> list[str]:
    photos, found = current.photos, []
    if held_back := current.held_back:
        details = [f"{photos.paths[at]}: {label or 'no label'}" for at, label in held_back.items()]
        heading = "these hold other pictures now, and need labels anew; the old are held back"
        found.append(listed(heading, details))
    if gone := current.gone:
        heading = f"{REVIEW_TABLE} names images that are gone or excluded, and unused"
        found.append(listed(heading, gone))
    from_files = {text for at, text in current.given.items() if at not in current.reviewed}
    for old in sorted(from_files):
        if (new := current.renames.get(old, old)) != old:
            found.append(f"the label {old!r} counts as {new!r}, its class's name now")
    return [*found, *disputes.describe_classes(current), *disputes.describe_photos(current)]
