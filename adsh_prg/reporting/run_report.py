"""The report of one run, finished or not."""

import collections
import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from adsh_prg.errors import UserError
from adsh_prg.probe import shots
from adsh_prg.probe.scores import CHECK, CROSS_VALIDATED, FOLDS_CAVEAT, ratios
from adsh_prg.reporting import figures, trust
from adsh_prg.reporting.page import Section, write_page
from adsh_prg.reporting.pretraining import PretrainingReport
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.journal.file import Journal
from adsh_prg.runs.journal.model_classes import present_names
from adsh_prg.runs.record import Record
from adsh_prg.runs.results.advice import describe_trust
from adsh_prg.runs.results.text import describe_names, shot_rows
from adsh_prg.runs.summary import Summary

_CURVES = {
    "loss": {"labelled": "labeled_loss", "pool": "pool_loss"},
    "share": {
        "balanced accuracy": "balanced_accuracy",
        "accuracy": "accuracy",
        "pool accepted": "mask_rate",
    },
}
_MANY_CLASSES, _MOST_NAMED, _MOST_MIX_UPS = 12, 25, 5000


def write(path: Path, home: Path | None = None) -> Path:
    """`home` is the run folder with the journal, where `path` holds only a copy of a model."""
    home = home or path
    folder = RunFolder(path)
    record = Record.require(folder)
    if not record.has_model:
        raise UserError(f"{folder.path} has no model yet, and so nothing to report")
    run, title = _Run(folder, _with_present_names(record, home)), home.resolve().name
    if not record.is_probe:
        title += f": {record.fields['method']}"
    is_sortable = len(record.class_names) > _MANY_CLASSES
    return write_page(path, title, run.lead(), run.sections(), is_sortable)


def _with_present_names(record: Record, path: Path) -> Record:
    """The scores are of the classes as they were trained, so merged ones stay apart."""
    present = present_names(Journal(path).read(), record)
    repeats, names = collections.Counter(present), []
    for trained, name in zip(record.class_names, present, strict=True):
        if not name:
            names.append(f"{trained} (deleted)")
        elif repeats[name] > 1 and name != trained:
            names.append(f"{trained} (now {name})")
        else:
            names.append(name)
    return dataclasses.replace(record, class_names=names)


class _Run:
    def __init__(self, folder: RunFolder, record: Record) -> None:
        self._record, self._pretraining = record, PretrainingReport(folder.path, record)
        self._split = folder.require("split")
        self._summary, self._records = Summary.read(folder), folder.metrics()
        if self._summary:
            self._summary = dataclasses.replace(self._summary, class_names=record.class_names)
        self._arrays, self._views = folder.read_arrays("arrays"), folder.read_arrays("views")
        results = [self._summary.to_json()] if self._summary else self._records
        scored = [result for result in results if result.get("accuracy") is not None]
        self._latest = scored[-1] if scored else None  # the summary, or else a line of the log
        if self._summary and self._summary.confusion_matrix:
            self._arrays["confusion"] = np.array(self._summary.confusion_matrix)
        self._photos = folder.read_arrays("photos")
        self._unseen_answers = folder.read_arrays("unseen_answers")
        self._sample_answers = folder.read_arrays("sample_answers") if self._summary else {}
        self._order = np.argsort(-np.array(self._split["labeled_counts"]), kind="stable")
        self._names = [self._record.class_names[label] for label in self._order]
        self._labels = [self._split["labeled_counts"][label] for label in self._order]

    def lead(self) -> str:
        sentences = [self._state(), self._score(), self._pretraining.state()]
        if summary := self._summary:
            sentences += [describe_names(summary), *describe_trust(summary)]
        return " ".join(filter(None, sentences))

    def _state(self) -> str:
        if self._record.is_probe:
            return f"A linear head, fitted to {sum(self._labels):,} labels."
        step = self._records[-1]["step"] if self._records else 0
        state = "Finished" if self._summary else "Not finished"
        return f"{state}: step {step:,} of {self._record.fields['steps']:,}."

    def _score(self) -> str:
        if not self._latest:
            return "There is no score." if self._summary else "There is no score yet."
        latest = self._latest
        text = "Accuracy {accuracy:.1%}, balanced accuracy {balanced_accuracy:.1%}".format(**latest)
        if not self._summary:
            return f"{text} at step {latest['step']:,}."
        basis = self._summary.coverage
        low, high = latest["balanced_accuracy_interval"]
        caveat = f" {FOLDS_CAVEAT}" if latest["scored_split"] == CROSS_VALIDATED else ""
        return f"{text} (95% interval {low:.1%} to {high:.1%}), on {basis}.{caveat}"

    def sections(self) -> Iterator[Section]:
        yield from trust.learning_curve(self._summary)
        yield from self._recall()
        if self._summary and (groups := shot_rows(self._summary)):
            table = [("classes", "labels of each", "accuracy", "scored on"), *groups]
            yield Section("Many-, medium- and few-shot classes", shots.DEFINITION, table=table)
        yield from trust.acceptance(self._unseen_answers)
        yield from trust.precision_and_recall(self._sample_answers, self._record.class_names)
        yield from self._mix_ups()
        yield from self._gallery()
        yield self._counts()
        yield from self._pretraining.sections(self._record.class_names)
        yield from self._learning()
        yield from self._over_time()
        yield from self._matrices()
        if self._views:
            rows = {name: self._views[name] for name in ("clean", "weak", "strong")}
            text = "Every view should still show its class; if not, soften the augment settings."
            yield Section("Weak and strong views", text, ("views", figures.image_rows(rows)))
        fields = self._record.fields
        yield Section("Config", table=[("field", "value"), *fields.items()], folded=True)

    def _series(self, key: str) -> tuple[list[int], np.ndarray]:
        records = [record for record in self._records if key in record]
        return [r["step"] for r in records], np.array([r[key] for r in records], float)

    def _recall(self) -> Iterator[Section]:
        if self._latest and "confusion" in self._arrays:
            recall = np.array(self._latest["per_class_recall"], float)[self._order]
            confusion = self._arrays["confusion"][np.ix_(self._order, self._order)]
            right, scored = confusion.diagonal().tolist(), confusion.sum(1).tolist()
            guessed = confusion.sum(0)
            precision = np.array(ratios(confusion.diagonal(), guessed), float)
            text = "All figures order the classes by their number of labels."
            if self._latest.get("scored_split") == CHECK:
                precision = np.array(self._latest["per_class_precision"], float)[self._order]
                text += " A share allows for checks that were drawn to top up a rare class."
            recalls = map(_share, recall, right, scored)
            precisions = map(_share, precision, right, guessed.tolist())
            if not self._record.is_probe:
                text = f"Of the averaged weights. {text}"
            if np.isnan(recall).any():
                text += " A cross marks a class with no example to score on."
            yield Section(
                "Recall per class",
                text,
                ("recall", figures.recall(self._names, self._labels, {"recall": recall}, scored)),
                [
                    ("class", "labels", "recall", "precision"),
                    *zip(self._names, self._labels, recalls, precisions, strict=True),
                ],
                folded=len(self._names) > _MOST_NAMED,
            )

    def _mix_ups(self) -> Iterator[Section]:
        names, confusion = self._record.class_names, self._arrays.get("confusion")
        if confusion is None:
            return
        pairs = [(truth, guess) for truth, guess in np.argwhere(confusion) if truth != guess]
        pairs.sort(key=lambda pair: -confusion[pair])
        rows = [
            (names[truth], names[guess], f"{confusion[truth, guess]} of {confusion[truth].sum()}")
            for truth, guess in pairs[:_MOST_MIX_UPS]
        ]
        if rows:
            table = [("class", "taken for", "examples"), *rows]
            text = "The mistakes among the scored examples, from the most frequent."
            if len(pairs) > len(rows):
                text += f" These are the first {len(rows):,} of {len(pairs):,} pairs."
            yield Section("Mixed-up classes", text, table=table, folded=len(rows) > _MOST_NAMED)

    def _gallery(self) -> Iterator[Section]:
        names, typical, wrong = self._record.class_names, [], []
        parts = (self._photos.get(key, ()) for key in ("pixels", "truth", "guess"))
        for pixels, truth, guess in zip(*parts, strict=True):
            if truth < 0:
                typical.append((names[guess], pixels))
            else:
                wrong.append((f"{names[truth]}, taken for {names[guess]}", pixels))
        if typical:
            text = "Those of a sample that the model is surest of."
            yield Section("Typical images", text, photos=typical)
        if wrong:
            text = "The most confident mistakes among the scored images. A label may be wrong too."
            yield Section("Confused images", text, photos=wrong)

    def _counts(self) -> Section:
        panels, pool = {"labels": self._labels}, self._split["pool_counts"]
        text = f"{sum(self._labels):,} labels and a pool of {len(self._split['pool']):,}."
        if pool:
            panels["pool"] = [pool[label] for label in self._order]
        elif known := self._split["pool_known"]:
            text += f" The truth is known for only {known:,} of its images without a label."
        else:
            text += " The pool's true classes are unknown."
        if strangers := self._split["pool_strangers"]:
            text += f" {strangers:,} of its images are known to be of no class."
        return Section("Labels and pool", text, ("counts", figures.bars(self._names, panels)))

    def _learning(self) -> Iterator[Section]:
        panels: dict[str, dict[str, figures.Curve]] = {}
        for panel, lines in _CURVES.items():
            for label, key in lines.items():
                steps, values = self._series(key)
                if steps:
                    panels.setdefault(panel, {})[label] = steps, values[None]
        if panels:
            yield Section("Learning curves", figure=("curves", figures.curves(panels)))

    def _over_time(self) -> Iterator[Section]:
        quantities = {
            "threshold": "The confidence that a pseudo-label of each class needs.",
            "acceptance": "The share of each class's pseudo-labels that count towards the loss.",
            "precision": "The share of each class's accepted pseudo-labels that are wrong. "
            "A gap means that none was accepted.",
            "precision_where_known": "The share that is wrong among the accepted pseudo-labels "
            f"of the {self._split['pool_known']:,} pool images that have no label and "
            "whose truth is known. The rest of the pool may differ.",
        }
        for key, text in quantities.items():
            steps, values = self._series(key)
            # Without the whole pool's truth, a precision would flatter.
            if values.ndim < 2 or (key == "precision" and not self._split["pool_counts"]):
                continue
            if key.startswith("precision"):
                key, values = "pseudo-label error", 1 - values
                if self._split["pool_strangers"]:
                    text += " An image of no class is always wrong."
            figure = figures.over_time(self._names, steps, values[:, self._order], key)
            yield Section(f"{key.capitalize()} per class", text, (key.replace(" ", "-"), figure))

    def _matrices(self) -> Iterator[Section]:
        kinds = {
            "pseudo_label_confusion": (
                "Pseudo-label confusion",
                "Accepted pseudo-labels, in the last logged interval",
                ("true class", "pseudo-label"),
            ),
            "transitions": (
                "Class transitions, C",
                "How often an image's prediction moved between two classes, in PRG's window",
                ("from", "to"),
            ),
            "guidance": (
                "Guidance, H′",
                "PRG multiplies an image's probabilities by the row of its predicted class",
                ("predicted class", "class that is scaled"),
            ),
            "faded_guidance": (
                "Faded guidance",
                "H′ to the power that fading has left, which is what applies; 1 changes nothing",
                ("predicted class", "class that is scaled"),
            ),
            "confusion": ("Confusion", "Of the scored examples", ("true class", "prediction")),
        }
        for key, (title, text, axes) in kinds.items():
            unknown = key == "pseudo_label_confusion" and not self._split["pool_counts"]
            if key in self._arrays and self._arrays[key].any() and not unknown:
                values = self._arrays[key][np.ix_(self._order, self._order)]
                names = self._names
                if key == "confusion" and len(names) > _MOST_NAMED:
                    shown = _most_confused(values)
                    names, values = [names[at] for at in shown], values[np.ix_(shown, shown)]
                    text += f", in the {_MOST_NAMED} classes with the most mistakes"
                if key == "pseudo_label_confusion" and self._split["pool_strangers"]:
                    text += ", without those of images of no class"
                figure = figures.matrix(names, values, *axes, ratios="guidance" in key)
                when = f", at step {self._arrays['step']:,}" if "step" in self._arrays else ""
                yield Section(title, f"{text}{when}.", (key, figure))


def _share(value: float, part: int, whole: int) -> str:
    return f"{value:.0%} ({part} of {whole})" if whole else "not scored"


def _most_confused(confusion: np.ndarray) -> np.ndarray:
    """As many classes as a figure can name."""
    mistakes = confusion.sum(0) + confusion.sum(1) - 2 * confusion.diagonal()
    return np.sort(np.argsort(-mistakes, kind="stable")[:_MOST_NAMED])
