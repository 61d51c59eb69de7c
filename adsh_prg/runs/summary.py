"""What a finished run says of its model in `summary.json`, and what `evaluate` computes."""

import dataclasses
from typing import NamedTuple, Self

from adsh_prg.errors import UserError
from adsh_prg.parallel import cluster
from adsh_prg.probe.questions.advice import Advice
from adsh_prg.probe.questions.checks import Gain
from adsh_prg.probe.shots import ShotGroup, shot_groups
from adsh_prg.runs.folder import Json, RunFolder
from adsh_prg.runs.formats import FORMAT_VERSION

_ALWAYS_WRITTEN = (
    *("scored_split", "scored_count", "accuracy", "balanced_accuracy", "geometric_mean"),
    *("per_class_recall", "balanced_accuracy_interval", "class_names", "labeled_counts"),
    *("confusion_matrix", "scored_groups"),
)


class CheckCounts(NamedTuple):
    labeled: int = 0
    waiting: int = 0
    labeled_copies: int = 0  # labels that do not train, since they are on near copies of checks


class PhotoCounts(NamedTuple):
    """Each of a project's examples is in one of these."""

    training: int  # with a label
    checks: int  # with a label
    waiting: int  # checks without one
    copies: int  # near copies of checks, which are withheld with them
    unlabeled: int
    held_out: int  # for a test or a validation
    set_aside: int


class SampleCounts(NamedTuple):
    """What the sample of checks holds besides those with a label."""

    out_of_fold: int  # labels that train, and are scored by models that had not seen them
    unanswered: int  # waiting or set aside; a promise counts each as a mistake
    waiting: int  # those of them that can still get a label, with any open suggestions
    skipped: int  # those of them that stand before the last labelled one
    uncovered: int  # photos that have joined the folder, and whose checks still wait
    missing: int  # about how many more it takes for a score


class Training(NamedTuple):
    """How a network's steps went."""

    loss: float
    steps_per_second: float | None
    median_of_last_20: dict[str, float | None]  # of the evaluations, for each headline score


class NamesVerdict(NamedTuple):
    """How far the labels bear the class names out."""

    trust: float
    balanced_accuracy: float | None  # of the names alone; None without labels
    contradicted: dict[str, str]  # the name that a class's labelled photos fit better


class Round(NamedTuple):
    labels: int
    balanced_accuracy: float


_PARTS = {
    "checks": CheckCounts,
    "names": NamesVerdict,
    "advice": Advice,
    "photos": PhotoCounts,
    "sample": SampleCounts,
}


@dataclasses.dataclass(frozen=True)
class Summary:
    """With nothing to score on, `scored_split` and the scores are None."""

    scored_split: str | None
    scored_count: int
    accuracy: float | None
    balanced_accuracy: float | None
    geometric_mean: float | None
    per_class_recall: list[float | None] | None
    balanced_accuracy_interval: list[float] | None
    class_names: list[str]
    labeled_counts: list[int]
    confusion_matrix: list[list[int]] | None = None
    scored_groups: list[float] | None = None  # how many independent examples each class has
    per_class_precision: list[float | None] | None = None  # not from labels that were chosen
    per_class_precision_interval: list[list[float] | None] | None = None
    checks: CheckCounts | None = None

    # Of a network:
    step: int | None = None
    method: str | None = None
    training: Training | None = None

    # Of a project:
    names: NamesVerdict | None = None
    rounds: tuple[Round, ...] = ()  # each round's model on the same examples, and last this one
    last_round: Gain | None = None
    advice: Advice | None = None
    photos: PhotoCounts | None = None
    sample: SampleCounts | None = None

    @classmethod
    def read(cls, folder: RunFolder) -> Self | None:
        content = folder.read("summary")
        try:
            return cls._from_json(content) if content else None
        except (KeyError, TypeError) as error:
            raise UserError(f"{folder.path / 'summary.json'} is damaged ({error})") from error

    @classmethod
    def _from_json(cls, content: Json) -> Self:
        known = {x.name: content[x.name] for x in dataclasses.fields(cls) if x.name in content}
        if "loss" in content:
            known["training"] = Training(*(content[key] for key in Training._fields))
        for key, kind in _PARTS.items():
            known[key] = kind(**content[key]) if content.get(key) else None
        if last := content.get("last_round"):
            known["last_round"] = Gain(last["gain"], *last["interval"])
        known["rounds"] = tuple(Round(**each) for each in content.get("rounds", ()))
        return cls(**known)

    @classmethod
    def shared(cls, folder: RunFolder) -> Self:
        """The first process reads it, and every process gets it."""
        return cls._from_json(cluster.on_primary(lambda: folder.require("summary")))

    def write(self, folder: RunFolder) -> None:
        folder.write("summary", self.to_json())

    def to_json(self) -> Json:
        """A part that does not apply to the run has no key."""
        content: Json = {"format_version": FORMAT_VERSION}
        if self.step is not None:
            content |= {"step": self.step, "method": self.method}
        if self.training:
            content |= self.training._asdict()
        content |= {key: getattr(self, key) for key in _ALWAYS_WRITTEN}
        content["shot_groups"] = {name: x._asdict() for name, x in self.shot_groups.items()}
        if self.per_class_precision:
            content["per_class_precision"] = self.per_class_precision
            content["per_class_precision_interval"] = self.per_class_precision_interval
        if self.step is None:
            content["names"] = None
        content |= {key: part._asdict() for key in _PARTS if (part := getattr(self, key))}
        if self.rounds:
            last = self.last_round
            content["rounds"] = [each._asdict() for each in self.rounds]
            content["last_round"] = last and {"gain": last.value, "interval": [last.low, last.high]}
        if self.advice:
            content["label_next"] = self.advice.kind
        return content

    @property
    def recalls(self) -> list[float | None]:
        """For each class, with None for one that is not scored."""
        return self.per_class_recall or [None] * len(self.class_names)

    @property
    def shot_groups(self) -> dict[str, ShotGroup]:
        scored_counts = [sum(row) for row in self.confusion_matrix or ()]
        return shot_groups(self.labeled_counts, self.recalls, scored_counts)

    @property
    def coverage(self) -> str:
        """What the scores rest on, in words."""
        total = len(self.class_names)
        scored = total - self.recalls.count(None)
        if self.confusion_matrix:  # A class without a check may have a recall from the folds.
            scored = sum(map(any, self.confusion_matrix))
        classes = f"all {scored:,}" if scored == total else f"{scored:,} of {total:,}"
        return f"{self.scored_count:,} {self.scored_split} examples in {classes} classes"
