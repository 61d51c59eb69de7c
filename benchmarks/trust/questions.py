"""audit, --unknown, confidence, count, the cross-validated interval, suggest and ONNX."""

import numpy as np
import onnxruntime
from cleanlab.rank import get_label_quality_scores
from quapy.method.aggregative import EMQ, PACC
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from adsh_prg.data.images.files import read_image
from adsh_prg.inference.export import write_export
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.inference.unknown import Unknown
from adsh_prg.probe.questions.count import estimate_counts
from benchmarks import rivals
from benchmarks.photo_sets import Photos, draw_task
from benchmarks.trust.counts import skewed_rows
from benchmarks.trust.trial import Figures, Trial

_FLIPPED, _LOOKED_AT, _SUGGESTED, _BINS = 5, 10, 60, 10


def audit(trial: Trial) -> Figures:
    """Every class keeps one true label."""
    features, labels = draw_task(trial.photos, "all", trial.seed, 50).arrays(trial.photos)
    rng, given, size = (
        np.random.default_rng(trial.seed),
        np.flatnonzero(labels >= 0),
        labels.max() + 1,
    )
    firsts = np.unique(labels[given], return_index=True)[1]
    flipped = rng.choice(np.setdiff1d(given, firsts), _FLIPPED, replace=False)
    labels[flipped] = (labels[flipped] + rng.integers(1, size, _FLIPPED)) % size

    # cleanlab wants out-of-sample probabilities. A class's only label cannot be left out.
    probabilities = np.eye(size)[labels[given]]
    for row in given[np.bincount(labels[given])[labels[given]] > 1]:
        others = np.where(np.arange(len(labels)) == row, -1, labels)
        probabilities[row] = rivals.regression(features, others)(features[[row]])[0]
    doubts = trial.collection(trial.dataset(features, labels)).doubts()
    rankings = {
        "audit": [doubt.row for doubt in doubts],
        "cleanlab": np.argsort(get_label_quality_scores(labels[given], probabilities)),
    }
    return {
        f"flipped labels in the first ten: {name}": np.isin(flipped, ranked[:_LOOKED_AT]).sum()
        for name, ranked in rankings.items()
    }


def unseen(trial: Trial) -> Figures:
    photos = trial.photos
    absent = np.random.default_rng([trial.seed, 1]).integers(photos.labels.max() + 1)
    is_known = photos.labels != absent
    known = Photos(*(part[is_known] for part in photos[:4]), photos.encoder)
    run = trial.fit(*draw_task(known, "all", trial.seed).arrays(known))
    unknown, features = Unknown.of(run.folder, 0.95), photos.features[photos.is_test]
    familiarity = unknown.familiarity(run.predictor, features, trial.test_probabilities(run))
    is_known, is_kept = is_known[photos.is_test], familiarity >= unknown.cutoff
    return {
        "unseen class: AUROC": roc_auc_score(is_known, familiarity),
        "--unknown: familiar photos kept": is_kept[is_known].mean(),
        "--unknown: unseen photos refused": 1 - is_kept[~is_known].mean(),
    }


def strays(trial: Trial) -> Figures:
    """20 photos of another set among 600 of this one, of which 80 are labelled."""
    rng, photos, found = np.random.default_rng(trial.seed), trial.photos, []
    rows = rng.choice(np.flatnonzero(~photos.is_test), 600, replace=False)
    labels = np.r_[photos.labels[rows[:80]], np.full(540, -1)]
    for other in trial.others:
        features = np.r_[photos.features[rows], rng.choice(other.features, 20, replace=False)]
        ranked = trial.collection(trial.dataset(features, labels)).strays_first()
        found.append(np.sum(ranked[labels[ranked] < 0][:40] >= 600))
    return {"of 20 strays, in Unfamiliar's first 40": np.mean(found)}


def model(trial: Trial) -> Figures:
    photos = trial.photos
    features, labels = draw_task(photos, "all", trial.seed).arrays(photos)
    run = trial.fit(features, labels, folds=5)
    probabilities, truth = trial.test_probabilities(run), photos.labels[photos.is_test]
    confidence, is_right = probabilities.max(1), probabilities.argmax(1) == truth
    bins = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
    low, high = run.folder.require("summary")["balanced_accuracy_interval"]
    return {
        "calibration error": np.abs(np.bincount(bins, confidence - is_right)).sum() / len(truth),
        "score's interval: coverage": low <= trial.test_score(run) <= high,
        "score's interval: width": high - low,
        **counting(trial, features, labels, probabilities),
        "ONNX: largest difference, in millionths": 1e6 * onnx_error(trial, run, probabilities),
    }


def counting(
    trial: Trial, features: np.ndarray, labels: np.ndarray, probabilities: np.ndarray
) -> Figures:
    """Three batches of test photos, each skewed 20 to 1 in an order of its own."""
    photos, rng, size = trial.photos, np.random.default_rng([trial.seed, 2]), labels.max() + 1
    truth, prepare = photos.labels[photos.is_test], rivals.prepared(features)
    # With so few labels QuaPy cannot cross-validate, so it learns from the spread ones.
    spread = prepare(features), rivals.spread(features, labels)
    kinds = {"QuaPy's EMQ": EMQ, "QuaPy's PACC": PACC}
    quantifiers = {name: kind(LogisticRegression()).fit(*spread) for name, kind in kinds.items()}
    found = []
    for _ in range(3):
        rows = skewed_rows(truth, rng)
        wanted = np.bincount(truth[rows], minlength=size)
        ours = estimate_counts([probabilities[rows]], np.bincount(labels[labels >= 0]))
        batch = prepare(photos.features[photos.is_test][rows])
        estimates = {
            "count": ours.estimate,
            "the predictions": np.bincount(probabilities[rows].argmax(1), minlength=size),
            **{name: len(rows) * theirs.predict(batch) for name, theirs in quantifiers.items()},
        }
        errors = {name: np.abs(x - wanted).sum() / (2 * len(rows)) for name, x in estimates.items()}
        low, high = np.floor(ours.low), np.ceil(ours.high)
        found.append(
            {f"share miscounted: {name}": error for name, error in errors.items()}
            | {"count's intervals: coverage": np.mean((low <= wanted) & (wanted <= high))}
            | {"count's intervals: width, of the batch": np.mean(high - low) / len(rows)}
        )
    return {name: np.mean([batch[name] for batch in found]) for name in found[0]}


def onnx_error(trial: Trial, run: TrainedRun, probabilities: np.ndarray) -> float:
    write_export(run.predictor, file := trial.scratch / "model.onnx")
    rows = np.argsort(probabilities.max(1))[:2]  # Doubtful photos show a difference most.
    paths = trial.photos.paths[trial.photos.is_test][rows]
    images = np.stack([read_image(path, run.predictor.frame).pixels for path in paths])
    outputs = onnxruntime.InferenceSession(file).run(None, {"inputs": images})
    return np.abs(outputs[0] - probabilities[rows]).max()


def suggest(trial: Trial) -> Figures:
    """One round, from no labels at all."""
    photos = trial.photos
    features, truth = photos.features[~photos.is_test], photos.labels[~photos.is_test]
    none = np.full(len(truth), -1)
    picks = {
        "suggested": trial.collection(trial.dataset(features, none)).worth_labelling(_SUGGESTED),
        "random": np.random.default_rng(trial.seed).choice(len(truth), _SUGGESTED, replace=False),
    }
    found = {}
    for name, rows in picks.items():
        run = trial.fit(features, np.where(np.isin(np.arange(len(truth)), rows), truth, -1))
        found[f"balanced accuracy from {_SUGGESTED} labels: {name}"] = trial.test_score(run)
    return found
