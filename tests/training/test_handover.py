"""What the second stage draws once the labels have spread."""

import dataclasses

import numpy as np
import pytest
import tiny

from adsh_prg.methods import PoolScores
from adsh_prg.probe.neighbors import nearest_others
from adsh_prg.training.pretraining.backbone import Backbone
from adsh_prg.training.pretraining.handover import handed_over

FIELDS = {**tiny.TWO_STAGES, "steps": 100, "batch_size": 2000, "split.pool_head": 30}


@pytest.fixture(scope="module")
def experiment():
    shuffled = {"split.shuffle_classes": True, "split.seed": 1}
    return tiny.build({**FIELDS, **shuffled, "pretrain.handover": 0.5})


def backbone_with(clusters, sample):
    """One whose projections lie in a tight cluster for each number in `clusters`."""
    noise = np.random.default_rng(0).normal(0, 0.02, (len(clusters), 11))
    points = np.eye(11)[clusters] + noise
    points = np.float32(points / np.linalg.norm(points, axis=1, keepdims=True))
    return Backbone({}, points, sample, nearest_others(points[sample], 8))


def truth_of(experiment, rows):
    return experiment.dataset.train.labels[rows]


def test_labels_reach_their_cluster_from_outside_the_sample_and_go_no_further(experiment):
    rows, given = experiment.split.trained_on, experiment.split.labeled
    clusters, unlabeled = truth_of(experiment, rows), np.flatnonzero(~np.isin(rows, given))
    island = unlabeled[::15]
    clusters[island] = 10
    spread = handed_over(experiment, backbone_with(clusters, unlabeled)).labeled.spread
    np.testing.assert_array_equal(np.sort(spread.rows), np.delete(rows, island))
    np.testing.assert_array_equal(spread.labels, truth_of(experiment, spread.rows))


@pytest.mark.parametrize(("step", "replaced"), [(0, 1), (25, 0.5), (50, 0), (99, 0)])
def test_spread_labels_fade_out_of_batches_that_are_even_by_class(experiment, step, replaced):
    rows, given = experiment.split.trained_on, experiment.split.labeled
    backbone = backbone_with(truth_of(experiment, rows), np.arange(len(rows)))
    draw = handed_over(experiment, backbone).draws(step)
    np.testing.assert_array_equal(draw.labels, truth_of(experiment, draw.labeled_rows))
    np.testing.assert_allclose(np.bincount(draw.labels), 200, atol=50)
    without_a_label = np.mean(~np.isin(draw.labeled_rows, given))
    expected = replaced * (1 - len(given) / len(rows))
    assert without_a_label == pytest.approx(expected, abs=0.04 if replaced else 0)


def test_a_method_is_told_of_even_batches_and_adsh_still_knows_the_head(experiment):
    head = np.argmax(experiment.split.label_counts(experiment.dataset))
    assert head != 0
    assert len(set(experiment.info.label_counts)) == 1
    method = experiment.learner.method
    scores = PoolScores(np.where(np.arange(10) == head, 0.9, 0.15), np.arange(10), np.arange(10))
    thresholds = method.diagnostics(method.refresh(method.init(), scores))["threshold"]
    np.testing.assert_allclose(thresholds, np.where(np.arange(10) == head, 0.22, 0.15))


def test_without_a_handover_only_the_given_labels_train(experiment):
    config = tiny.tiny_config({**FIELDS, "pretrain.handover": 0})
    assert handed_over(dataclasses.replace(experiment, config=config), None).labeled.spread is None
