"""Whether the score from checks follows the truth, and whether a promised precision holds."""

import itertools
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from mapie.risk_control import BinaryClassificationController

from adsh_prg.data.dataset import Check, Dataset
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.probe.folds import Folds
from adsh_prg.probe.head import softmax
from adsh_prg.probe.model import fit_probe
from adsh_prg.probe.questions.checks import draw_checks
from adsh_prg.probe.questions.promise import CONFIDENCE, lowest_cutoff
from adsh_prg.probe.questions.suggest import candidates
from adsh_prg.probe.scores import CHECK, scores
from adsh_prg.runs.results.unseen import UnseenAnswers, sample_of
from benchmarks.photo_sets import draw_task
from benchmarks.trust.trial import Figures, Trial

_ROUNDS, _LABELS_A_ROUND, _CHECKS, _CLEAR_GAIN = 4, 40, 150, 0.05
_PRECISION, _CHECKS_FOR_PROMISE, _DRAWS, _FURTHER_LABELS = 0.95, 400, 7, 120


class Labeller:
    """It starts from the photo benchmark's skewed labels, and knows every true one."""

    def __init__(self, trial: Trial) -> None:
        task, self._trial = draw_task(trial.photos, "all", trial.seed), trial
        self.features, self.labels = task.arrays(trial.photos)
        self.truth, self.checks = trial.photos.labels[task.train], dict[int, Check]()

    @property
    def dataset(self) -> Dataset:
        is_check = np.isin(np.arange(len(self.labels)), list(self.checks))
        labels = np.where(is_check, self.truth, self.labels)
        return self._trial.dataset(self.features, labels, self.checks)

    def label_suggestions(self, run: TrainedRun, count: int) -> None:
        rows = self._trial.collection(self.dataset, run).worth_labelling(count)
        self.labels[rows] = self.truth[rows]

    def draw_checks(self, run: TrainedRun, count: int, number: int = 0) -> None:
        """In place of any earlier ones."""
        labeled, everything = np.flatnonzero(self.labels >= 0), np.arange(len(self.labels))
        rows = candidates(self.dataset.train.copies, labeled, everything)
        rng = np.random.RandomState([self._trial.seed, number])
        drawn = draw_checks(run.predictor.guesses(self.features[rows])[0], count, rng)
        self.checks = {rows[at]: Check(*how) for at, *how in zip(*drawn, strict=True)}


def rounds(trial: Trial) -> Figures:
    """Four rounds of suggested labels, with checks that are drawn before them or after them."""
    labeller = Labeller(trial)
    labeller.draw_checks(trial.fit_to(labeller.dataset), _CHECKS)
    runs = [trial.fit_to(labeller.dataset, folds=5)]
    for _ in range(_ROUNDS):
        labeller.label_suggestions(runs[-1], _LABELS_A_ROUND)
        runs.append(trial.fit_to(labeller.dataset, folds=5))
    truth = np.array([trial.test_score(run) for run in runs])

    summaries = [run.folder.require("summary") for run in runs]
    early = [(x["balanced_accuracy"], *x["balanced_accuracy_interval"]) for x in summaries]
    folds = [Folds(**run.folder.read_arrays("folds")).confusion for run in runs]
    cross_validated = np.array([scores(confusion)["balanced_accuracy"] for confusion in folds])

    labeller.draw_checks(runs[-1], _CHECKS, 1)
    dataset, late = labeller.dataset, []
    examples = dataset.train.subset(np.array(list(labeller.checks)))
    sample = sample_of(dataset, CHECK, examples)
    for run in runs:
        is_right = run.predictor.guesses(examples.inputs)[0] == examples.labels
        late.append((sample.balanced_accuracy(is_right), *sample.interval(is_right)))

    found: Figures = {"true score: first": truth[0], "true score: last": truth[-1]}
    for name, values in {"checks": early, "late checks": late}.items():
        score, low, high = np.transpose(values)
        found |= _against_truth(name, score, truth)
        found[f"{name}: the interval covers it"] = (low <= truth) & (truth <= high)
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
    for checked, new, pool in answers_of(trial):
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
        for name, value in figures.items():
            found.setdefault(name, []).append(value)
    return dict(found)


def answers_of(trial: Trial) -> Iterator[list[tuple[np.ndarray, np.ndarray]]]:
    """Confidences, and which answers are right: on the uniform checks, the test set, the pool."""
    labeller, photos = Labeller(trial), trial.photos
    for _ in range(2):
        labeller.checks = {}
        run = trial.fit_to(labeller.dataset, folds=5)
        for number in range(_DRAWS):
            labeller.draw_checks(run, _CHECKS_FOR_PROMISE, number)
            # As `fit`, but without writing a run folder for each draw.
            collection = trial.collection(labeller.dataset)
            settings, labeled = collection.settings, collection.labeled
            spreading, decay = settings.graph.how_labels_spread, settings.optimizer.weight_decay
            options = len(run.label_counts), spreading, decay
            probe = fit_probe(collection.graph, labeled, collection.labels[labeled], *options)

            def logits_of(inputs: np.ndarray, probe=probe, run=run) -> np.ndarray:
                return probe.logits(inputs) / run.record.temperature

            def answers(features: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
                probabilities = softmax(logits_of(features))
                return probabilities.max(1), probabilities.argmax(1) == truth

            pool = np.setdiff1d(collection.graph.sample, labeled)
            yield [
                UnseenAnswers.of(collection.dataset, logits_of)[1:],
                answers(photos.features[photos.is_test], photos.labels[photos.is_test]),
                answers(labeller.features[pool], labeller.truth[pool]),
            ]
        labeller.checks = {}
        labeller.label_suggestions(run, _FURTHER_LABELS)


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
