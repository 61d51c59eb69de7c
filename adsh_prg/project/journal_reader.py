"""Lays the journal over the label files while a folder is read."""

from adsh_prg.data.folders.problems import listed
from adsh_prg.data.folders.survey import Decisions, Survey
from adsh_prg.files import REVIEW_TABLE
from adsh_prg.parallel import cluster
from adsh_prg.progress import logger
from adsh_prg.project.labels.photos import Photos
from adsh_prg.project.labels.store import LabelStore


class JournalReader:
    """Once it has been called, it knows the photos, and the revision that their labels are from."""

    def __init__(self, store: LabelStore) -> None:
        self._store, self.revision = store, 0
        self.photos: Photos | None = None

    def __call__(self, survey: Survey) -> Decisions:
        self.photos = photos = Photos(survey)
        return Decisions.from_json(cluster.on_primary(lambda: self._decisions(photos)))

    def _decisions(self, photos: Photos) -> Decisions:
        current = self._store.follow(photos)
        self.revision, decisions = current.revision, current.decisions()
        held_back = [
            f"{record.path}: {current.label_in(record) or 'no label'}"
            for record in current.held_back.values()
        ]
        if held_back:
            heading = (
                f"these now hold other pictures, so their labels in {REVIEW_TABLE} are held back"
            )
            logger.warning(listed(heading, held_back))
        if gone := current.gone:
            logger.warning(
                listed(f"{REVIEW_TABLE} names images that are gone or excluded, and unused", gone)
            )
        from_files = {text for at, text in photos.given.items() if at not in current.reviewed}
        for old in sorted(from_files & decisions.renames.keys()):
            logger.warning(
                f"the label {old!r} counts as {decisions.renames[old]!r}, its class's name now"
            )
        return decisions
