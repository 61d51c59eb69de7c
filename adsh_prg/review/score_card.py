"""A model's scores as the page shows them, each with what it rests on."""

import collections
import dataclasses

import numpy as np

from adsh_prg.data.splits.lineage import paths_among
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.probe.scores import CHECK, CROSS_VALIDATED, FOLDS_CAVEAT, interval
from adsh_prg.project.labels.current import CurrentLabels
from adsh_prg.runs.folder import Json
from adsh_prg.runs.results import advice
from adsh_prg.runs.results.labeled_paths import LabeledPaths
from adsh_prg.runs.results.text import describe_names
from adsh_prg.runs.summary import Summary


class ScoreCard:
    """`classes` are the journal's numbers of the model's classes."""

    def __init__(self, run: TrainedRun, classes: list[int]) -> None:
        self._classes, self._has_folds = classes, bool(run.record.fields["folds"])
        summary = Summary.read(run.folder)
        self.names = describe_names(summary) if summary else ""
        self._any_summary = summary
        self._summary = summary if summary and summary.scored_split else None
        self._label_counts = run.folder.require("split")["labeled_counts"]
        self._history = (run.folder.read("history") or {"models": []})["models"]
        arrays = run.folder.read_arrays("labeled_paths")
        self._paths = LabeledPaths(**arrays) if arrays else None
        self._learnt = paths_among(run.learnt)
        self._confusion = np.array(self._summary.confusion_matrix) if self._summary else None

    def headline(self, current: CurrentLabels) -> Json | None:
        if not (summary := self._summary):
            return None
        examples, names = (
            summary.coverage.replace("examples", "photos"),
            self._present_names(current),
        )
        if len(set(filter(None, names))) < len(names):
            examples = f"{examples.partition(' in ')[0]}, before classes were merged or deleted"
        return {
            "value": summary.balanced_accuracy,
            "interval": summary.balanced_accuracy_interval,
            "examples": examples,
            "caveat": FOLDS_CAVEAT if summary.scored_split == CROSS_VALIDATED else "",
            "rounds": [each._asdict() for each in summary.rounds],
        }

    def new_checks(self, current: CurrentLabels) -> int:
        """How many have got their labels since this model."""
        then = self._any_summary.checks if self._any_summary else None
        return max(
            0, len(current.checks) - len(current.waiting_checks) - (then.labeled if then else 0)
        )

    def advised_checks(self, current: CurrentLabels) -> int:
        """How many of those that the model asked for still have no label."""
        asked = self._any_summary.advice if self._any_summary else None
        return (
            max(0, asked.photos - self.new_checks(current))
            if asked and asked.kind == "checks"
            else 0
        )

    def advice(self, current: CurrentLabels) -> list[str]:
        """With the checks as they are by now. The first sentence says what to do next."""
        if not (summary := self._any_summary):
            return []
        new, waiting = self.new_checks(current), len(current.waiting_checks)
        if summary.advice and (advised := self.advised_checks(current)):
            summary = dataclasses.replace(summary, advice=summary.advice._replace(photos=advised))
        step = advice.describe_next_step(summary, "open Checks")
        if new and not self.advised_checks(current):
            step = f"Retrain to use the {new:,} check(s) that you have labelled since."
        if waiting:
            step = f"{waiting:,} check(s) wait for a label. Label them, and then retrain."
        sentences = [
            step,
            advice.describe_last_round(summary),
            advice.describe_uncovered(summary),
            advice.describe_withheld_labels(summary),
        ]
        if summary.scored_split == CHECK and len(summary.rounds) == 1:
            sentences.append("This score replaces the rough guide, and does not compare with it.")
        return [sentence for sentence in sentences if sentence]

    def by_class(self, current: CurrentLabels) -> dict[str, Json]:
        """By present name. Classes that were merged since have no figures until the next model."""
        names = self._present_names(current)
        repeats = collections.Counter(names)
        return {name: self._of_class(at) for at, name in enumerate(names) if repeats[name] == 1}

    def mix_ups(self, current: CurrentLabels) -> list[Json]:
        """All pairs of classes that are confused, from the most frequent."""
        if self._confusion is None:
            return []
        names = self._present_names(current)
        counts, totals = collections.Counter[tuple[str, str]](), collections.Counter[str]()
        for truth, guess in np.argwhere(self._confusion).tolist():
            counts[names[truth], names[guess]] += int(self._confusion[truth, guess])
            totals[names[truth]] += int(self._confusion[truth, guess])
        pairs: list[Json] = [
            {"name": name, "other": other, "count": count, "of": totals[name]}
            for (name, other), count in counts.items()
            if name and other and name != other
        ]
        return sorted(pairs, key=lambda pair: (-pair["count"], pair["of"]))

    def mistaken(self, current: CurrentLabels, name: str, other: str) -> list[str]:
        """The paths of the scored photos of one class that were taken for the other."""
        if self._paths is None:
            return []
        names = np.array(self._present_names(current))
        is_wanted = (names[self._paths.truths] == name) & (names[self._paths.guesses] == other)
        return self._paths.mistaken[is_wanted].tolist()

    def changes(self, current: CurrentLabels) -> int:
        """How many photos have another label than the model saw, or were set aside or back."""
        paths = current.photos.paths
        now = {paths[at]: label for at, label in current.labels.items() if at not in current.aside}
        if self._paths is None:  # Without that file, only which photos had a label is known.
            return len(self._learnt ^ now.keys())
        # A class that is merged or deleted is no longer the one that the model learnt.
        names = [current.classes[n].name if n in current.classes else "" for n in self._classes]
        labels = (names[at] for at in self._paths.labels.tolist())
        then = dict(zip(self._paths.labeled.tolist(), labels, strict=True))
        changed = {path for path, _ in now.items() ^ then.items()}
        return len(
            changed | {paths[at] for at in current.aside} ^ set(self._paths.set_aside.tolist())
        )

    def _present_names(self, current: CurrentLabels) -> list[str]:
        return [current.class_names.get(number, "") for number in self._classes]

    def _comparable_models(self) -> list[Json]:
        """The last ones, as far back as the same classes were scored."""

        def classes_of(names: list[str], recalls: list[float | None]) -> set[tuple[str, bool]]:
            return {(name, recall is None) for name, recall in zip(names, recalls, strict=False)}

        if self._summary is None:
            return []
        models, scored = list[Json](), classes_of(self._summary.class_names, self._summary.recalls)
        for model in reversed(self._history):
            if classes_of(model["class_names"], model["per_class_recall"] or []) != scored:
                break
            models.insert(0, model)
        return models

    def _of_class(self, at: int) -> Json:
        summary, confusion = self._summary, self._confusion
        if summary is None or confusion is None or summary.recalls[at] is None:
            return {"recall": None, "precision": None, "unscored": self._why_unscored(at)}
        right, value = int(confusion[at, at]), summary.recalls[at] or 0.0
        groups, earlier = summary.scored_groups, self._comparable_models()[-2:-1]
        recall = {
            "value": value,
            "interval": interval(value, groups[at]) if groups and groups[at] else [0, 1],
            "before": earlier[0]["per_class_recall"][at] if earlier else None,
            "right": right,
            "of": int(confusion[at].sum()),
        }
        precision: Json = {"right": right, "of": int(confusion[:, at].sum())}
        if summary.per_class_precision:  # with the checks' weights
            precision["value"] = summary.per_class_precision[at]
        return {"recall": recall, "precision": precision, "unscored": ""}

    def _why_unscored(self, at: int) -> str:
        if self._summary and self._summary.scored_split != CROSS_VALIDATED:
            return f"no {self._summary.scored_split} photo"
        if not self._has_folds:
            return "this run has no folds"
        if self._label_counts[at] == 0:
            return "the model had only its name"
        if self._label_counts[at] < 2:
            return "the model had only one label"
        return "its labels are from one group"
