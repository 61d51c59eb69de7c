"""What a finished run says of its model in `summary.json`, and what `evaluate` computes."""

import dataclasses
from typing import NamedTuple, Self

from adsh_prg.errors import UserError
from adsh_prg.parallel import cluster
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
    per_class_precision: list[float | None] | None = None  # only from checks
    checks: CheckCounts | None = None

    # Of a network:
    step: int | None = None
    method: str | None = None
    training: Training | None = None

    # Of a project:
    names: NamesVerdict | None = None
    rounds: tuple[Round, ...] = ()  # each round's model on the same examples, and last this one
    last_round: Gain | None = None
    label_next: str | None = None  # "training", "checks" or "nothing"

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
        if checks := content.get("checks"):
            known["checks"] = CheckCounts(**checks)
        if names := content.get("names"):
            known["names"] = NamesVerdict(**names)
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
        if self.checks:
            content["checks"] = self.checks._asdict()
        if self.step is None:
            content["names"] = self.names and self.names._asdict()
        if self.rounds:
            last = self.last_round
            content["rounds"] = [each._asdict() for each in self.rounds]
            content["last_round"] = last and {"gain": last.value, "interval": [last.low, last.high]}
        if self.label_next:
            content["label_next"] = self.label_next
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
        classes = f"all {scored:,}" if scored == total else f"{scored:,} of {total:,}"
        return f"{self.scored_count:,} {self.scored_split} examples in {classes} classes"
