"""Whether the score from checks follows the truth, and whether a promised precision holds."""

import itertools
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from mapie.risk_control import BinaryClassificationController
from sklearn.metrics import balanced_accuracy_score

from adsh_prg.data.dataset import Check, Dataset
from adsh_prg.data.splits.checks import CheckSample
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.probe.folds import Folds
from adsh_prg.probe.questions.promise import CONFIDENCE, highest_threshold, lowest_cutoff
from adsh_prg.probe.questions.suggest import candidates
from adsh_prg.probe.scores import scores
from adsh_prg.runs.results.unseen import SampleAnswers
from benchmarks.photo_sets import draw_task
from benchmarks.trust.sampling import Sampler
from benchmarks.trust.trial import Figures, Trial

_ROUNDS, _LABELS_A_ROUND, _CHECKS, _CLEAR_GAIN = 4, 40, 150, 0.05
_LATE_DRAWS, _RECALL = 3, 0.9
_PRECISION, _CHECKS_FOR_PROMISE, _DRAWS, _FURTHER_LABELS = 0.95, 400, 7, 120

Answers = tuple[np.ndarray, np.ndarray]  # probabilities, and true classes


class Labeller:
    """It starts from the photo benchmark's skewed labels, and knows every true one."""

    def __init__(self, trial: Trial) -> None:
        task, self._trial = draw_task(trial.photos, "all", trial.seed), trial
        self.features, self.labels = task.arrays(trial.photos)
        self.truth = trial.photos.labels[task.train]
        self.sampler = Sampler(len(self.truth), np.random.default_rng(trial.seed))

    @property
    def dataset(self) -> Dataset:
        labels = np.where(self.sampler.is_check, self.truth, self.labels)
        checks = dict.fromkeys(np.flatnonzero(self.sampler.is_check).tolist(), Check(1, True))
        return self._trial.dataset(self.features, labels, checks)

    def fit(self, folds: int = 5) -> TrainedRun:
        dataset, everything = self.dataset, np.ones(len(self.truth), bool)
        is_distinct = np.isin(np.arange(len(self.truth)), self._distinct(dataset))
        rows, weights, is_uniform = self.sampler.members(is_distinct, ~everything)
        sample = CheckSample(dataset.train.subset(rows), rows, weights, is_uniform, everything)
        return self._trial.fit_to(dataset, folds, sample)

    def label_suggestions(self, run: TrainedRun, count: int) -> None:
        rows = self._trial.collection(self.dataset, run).worth_labelling(count)
        self.labels[rows] = self.truth[rows]

    def draw_checks(self, run: TrainedRun, count: int, number: int = 0) -> None:
        """In place of any earlier ones."""
        self.sampler = Sampler(len(self.truth), np.random.default_rng([self._trial.seed, number]))
        is_open = np.isin(np.arange(len(self.truth)), self._distinct(self.dataset))
        if count:
            guesses = run.predictor.guesses(self.features)[0]
            self.sampler.draw(is_open & (self.labels < 0), guesses, count)

    def folder_score(self, run: TrainedRun) -> float:
        """On all photos that the checks are drawn from. The folds answer for those that train."""
        guesses, folds = run.predictor.guesses(self.features)[0], run.folder.read_arrays("folds")
        guesses[folds["rows"]] = folds["logits"].argmax(1)
        return balanced_accuracy_score(
            self.truth, np.array(run.predictor.class_names, int)[guesses]
        )

    def _distinct(self, dataset: Dataset) -> np.ndarray:
        labeled, everything = np.flatnonzero(self.labels >= 0), np.arange(len(self.labels))
        return np.union1d(labeled, candidates(dataset.train.copies, labeled, everything))


def rounds(trial: Trial) -> Figures:
    """Four rounds of suggested labels, with checks that are drawn before them.

    Late checks are drawn once half of the photos have been labelled so.
    """
    labeller = Labeller(trial)
    labeller.draw_checks(labeller.fit(folds=0), _CHECKS)
    runs = [labeller.fit()]
    for _ in range(_ROUNDS):
        labeller.label_suggestions(runs[-1], _LABELS_A_ROUND)
        runs.append(labeller.fit())
    truth = np.array([trial.test_score(run) for run in runs])
    folds = [Folds(**run.folder.read_arrays("folds")).confusion for run in runs]
    cross_validated = np.array([scores(confusion)["balanced_accuracy"] for confusion in folds])

    labeller.draw_checks(runs[-1], 0)
    labeller.label_suggestions(runs[-1], len(labeller.labels) // 2 - _ROUNDS * _LABELS_A_ROUND)
    late = []
    for number in range(1, _LATE_DRAWS + 1):
        labeller.draw_checks(runs[-1], _CHECKS, number)
        late.append(labeller.fit())

    found: Figures = {"true score: first": truth[0], "true score: last": truth[-1]}
    for name, judged in {"checks": runs, "late checks": late}.items():
        summaries = [run.folder.require("summary") for run in judged]
        true = np.array([trial.test_score(run) for run in judged])
        score = np.array([summary["balanced_accuracy"] for summary in summaries])
        low, high = np.transpose([summary["balanced_accuracy_interval"] for summary in summaries])
        found |= _against_truth(name, score, true)
        found[f"{name}: the interval covers it"] = (low <= true) & (true <= high)
        own = np.array([labeller.folder_score(run) for run in judged])
        found[f"{name}: it covers the folder's own score"] = (low <= own) & (own <= high)
        found[f"{name}: the test set's distance from that"] = np.abs(true - own)
        found[f"{name}: the interval's width"] = high - low
    return found | _against_truth("cross-validation", cross_validated, truth)


def _against_truth(name: str, score: np.ndarray, truth: np.ndarray) -> Figures:
    pairs = itertools.combinations(range(len(truth)), 2)
    gains = [(first, last) for first, last in pairs if truth[last] - truth[first] >= _CLEAR_GAIN]
    return {
        f"{name}: distance from the truth": np.abs(score - truth),
        f"{name}: bias": score - truth,
        f"{name}: rises where the truth gains 5 points": [score[b] > score[a] for a, b in gains],
    }


def promise(trial: Trial) -> Figures:
    """Several draws of checks, for the first model and for one with further labels."""
    found: dict[str, list[float]] = {}
    for run, *others in checked_runs(trial):
        checked = run.answers().unseen[1:]
        new, pool = ((x.max(1), x.argmax(1) == truth) for x, truth in others)
        cutoffs = {
            "--precision": lowest_cutoff(*checked, _PRECISION),
            "MAPIE": _mapie_cutoff(*checked),
            "MAPIE in a fixed sequence": _mapie_cutoff(
                *checked,
                fwer_method="fixed_sequence",
                list_predict_params=np.quantile(pool[0], np.linspace(0, 0.7, 15)),
            ),
        }
        figures = {"the best cut-off accepts": _best_share(*new)}
        for name, cutoff in cutoffs.items():
            cutoff = np.inf if cutoff is None else cutoff
            figures[f"{name}: accepts"] = np.mean(new[0] >= cutoff)
            figures[f"{name}: broken on new photos"] = _is_broken(*new, cutoff)
            figures[f"{name}: broken on the pool"] = _is_broken(*pool, cutoff)
        for name, value in (*figures.items(), *_recall_figures(run.answers().uniform, *others)):
            found.setdefault(name, []).append(value)
    return dict(found)


def checked_runs(trial: Trial) -> Iterator[tuple[TrainedRun, Answers, Answers]]:
    """With the probabilities and the truth of the test set, and of the pool."""
    labeller, photos = Labeller(trial), trial.photos
    for _ in range(2):
        unchecked = labeller.fit(folds=0)
        for number in range(_DRAWS):
            labeller.draw_checks(unchecked, _CHECKS_FOR_PROMISE, number)
            run, pool = labeller.fit(), (labeller.labels < 0) & ~labeller.sampler.is_check
            of_pool = np.concatenate(list(run.predictor.probabilities(labeller.features[pool])))
            tested = trial.test_probabilities(run), photos.labels[photos.is_test]
            yield run, tested, (of_pool, labeller.truth[pool])
        labeller.draw_checks(unchecked, 0)
        labeller.label_suggestions(unchecked, _FURTHER_LABELS)


def _recall_figures(sample: SampleAnswers, *others: Answers) -> Iterator[tuple[str, float]]:
    """For each class with enough checks, on the test set and the pool together."""
    probabilities, truth = map(np.concatenate, zip(*others, strict=True))
    for label in range(probabilities.shape[1]):
        members = sample.probabilities[sample.labels == label, label]
        if (threshold := highest_threshold(members, np.zeros(0), _RECALL)) is not None:
            scores_of_class = probabilities[:, label]
            best = np.quantile(scores_of_class[truth == label], 1 - _RECALL)
            yield (
                "--recall: broken",
                np.mean(scores_of_class[truth == label] >= threshold) < _RECALL,
            )
            yield "--recall: flags", np.mean(scores_of_class >= threshold)
            yield "the best threshold flags", np.mean(scores_of_class >= best)


def _is_broken(confidences: np.ndarray, is_right: np.ndarray, cutoff: float) -> bool:
    accepted = is_right[confidences >= cutoff]
    return accepted.sum() < _PRECISION * len(accepted)


def _best_share(confidences: np.ndarray, is_right: np.ndarray) -> float:
    counts = np.arange(1, len(is_right) + 1)
    precisions = np.cumsum(is_right[np.argsort(-confidences)]) / counts
    return counts[precisions >= _PRECISION].max(initial=0) / len(counts)


def _mapie_cutoff(confidences: np.ndarray, is_right: np.ndarray, **options: Any) -> float | None:
    """To accept an answer is to predict that it is right."""
    controller = BinaryClassificationController(
        lambda x: np.hstack([1 - x, x]), "precision", _PRECISION, CONFIDENCE, **options
    )
    with warnings.catch_warnings(action="ignore"):  # that no cut-off passes
        controller.calibrate(confidences[:, None], is_right.astype(int))
    return controller.best_predict_param
