"""From the first stage to the second: the labels spread among the backbone's neighbours."""

import dataclasses

import numpy as np

from adsh_prg.data.dataset import UNLABELED
from adsh_prg.data.splits.strangers import PoolTruth
from adsh_prg.parallel import cluster
from adsh_prg.probe.graph import Nodes, links_between
from adsh_prg.probe.neighbors import Neighbors, nearest
from adsh_prg.probe.scores import scores
from adsh_prg.probe.spreading import Spreading, spread_labels
from adsh_prg.progress import logger
from adsh_prg.runs.folder import Json, RunFolder
from adsh_prg.runs.pretraining_folder import PretrainingFolder
from adsh_prg.training.assembly.experiment import Experiment
from adsh_prg.training.assembly.labeled import SpreadLabels
from adsh_prg.training.pretraining.backbone import Backbone

# These features' classes are long, loose clusters, so a label has to travel far.
_SPREADING = Spreading(alpha=0.99, equal_totals=True)
_LEAST_WEIGHT = 1e-20  # An image that no label reaches has less.


def handed_over(experiment: Experiment, backbone: Backbone) -> Experiment:
    """The same run, with spread labels that stand in for given ones early on."""
    if not experiment.config.pretrain.handover:
        return experiment
    given, num_classes = experiment.split.labeled, experiment.info.num_classes
    nodes = _nodes(backbone, experiment.split.trained_on, given)
    labels = experiment.dataset.train.labels[given]
    spread = spread_labels(nodes, given, labels, num_classes, _SPREADING)
    is_kept = (spread.weights > _LEAST_WEIGHT) | np.isin(spread.rows, given)
    found = SpreadLabels.of(spread.rows[is_kept], spread.labels[is_kept], num_classes)
    return dataclasses.replace(experiment, labeled=experiment.labeled._replace(spread=found))


def note_handover(experiment: Experiment, run: RunFolder, confusion: np.ndarray | None) -> None:
    """Records where the second stage starts. `confusion` is that of its first weights."""
    score = None if confusion is None else scores(confusion)["balanced_accuracy"]
    if score is not None:
        logger.info(f"The second stage starts at a balanced accuracy of {score:.1%}.")
    note = {"balanced_accuracy": score, **_spread_counts(experiment)}
    cluster.on_primary(lambda: PretrainingFolder.of_run(run.path).write("handover", note))


def _spread_counts(experiment: Experiment) -> Json:
    """How many images got each class, and how many rightly. Training never sees the latter."""
    spread = experiment.labeled.spread
    if spread is None:
        return {}
    is_new = ~np.isin(spread.rows, experiment.split.labeled)
    labels = spread.labels[is_new]
    truth = PoolTruth.of(experiment.dataset, experiment.split).labels[spread.rows[is_new]]
    return {
        "spread_counts": np.bincount(labels, minlength=experiment.info.num_classes).tolist(),
        "spread_known": int(np.sum(truth != UNLABELED)),
        "spread_right": int(np.sum(truth == labels)),
    }


def _nodes(backbone: Backbone, rows: np.ndarray, labeled: np.ndarray) -> Nodes:
    """The backbone's sample, and then the `labeled` rows that it lacks."""
    others = np.setdiff1d(np.searchsorted(rows, labeled), backbone.sample)
    positions = np.concatenate([backbone.sample, others])
    vectors, size = backbone.projections[positions].astype(np.float32), len(backbone.sample)
    further = nearest(vectors[size:], vectors[:size], backbone.neighbors.positions.shape[1])
    neighbors = Neighbors(*map(np.concatenate, zip(backbone.neighbors, further, strict=True)))
    return Nodes(rows[positions], vectors, links_between(neighbors))
