"""A folder's pictures as the sample sees them: near copies once, and each with its number."""

import collections

from adsh_prg.data.dataset import Dataset, copies_of
from adsh_prg.probe.questions.drawing import permanent_number
from adsh_prg.project.labels.current import CurrentLabels


class Pictures:
    """Each is known by the position of one of its photos, and is in one of three mappings.

    Args:
        seed: For the numbers, unless checks were drawn with another.
    """

    def __init__(self, current: CurrentLabels, dataset: Dataset, seed: int = 0) -> None:
        self.current, photos = current, current.photos
        self.seed = seed if current.sampling.seed is None else current.sampling.seed
        self.rows = {photos.positions[x]: row for row, x in enumerate(dataset.train.names or ())}
        # By position, their numbers:
        self.checks: dict[int, float] = {}  # with those that were set aside
        self.labeled: dict[int, float] = {}  # or given a label that is in doubt
        self.unlabeled: dict[int, float] = {}

        for at, record in current.records.items():
            if record.is_check and photos.is_readable[at] and at not in photos.test:
                self.checks[at] = record.number or self.number_of(at)
        groups = collections.defaultdict(list)
        for at, copy in zip(self.rows, copies_of(dataset.train).tolist(), strict=True):
            groups[copy].append(at)
        with_label = {*current.labels, *current.disputes, *current.held_back}
        for group in groups.values():
            if self.checks.keys().isdisjoint(group):
                first = min(group, key=photos.pictures.__getitem__)
                if labeled := with_label.intersection(group):
                    self.labeled[min(labeled)] = self.number_of(first)
                else:
                    self.unlabeled[min(group, key=self._asked_first)] = self.number_of(first)

    def number_of(self, at: int) -> float:
        picture = self.current.photos.pictures[at]
        passed_over = self.current.sampling.passed_over.get(picture, 0)
        return passed_over + (1 - passed_over) * permanent_number(picture.encode(), self.seed)

    def suggested_for(self, at: int) -> str:
        record = self.current.records.get(at)
        return record.suggested_for if record else ""

    def _asked_first(self, at: int) -> tuple[bool, str]:
        return not self.suggested_for(at), self.current.photos.pictures[at]
