import numpy as np
import pytest

from adsh_prg.config import load_config
from adsh_prg.data.dataset import Examples, in_memory
from adsh_prg.methods import Method, hard_targets
from adsh_prg.runs.folder import RunFolder
from adsh_prg.training import run


def reporting_its_refresh(info):
    """Its logits are the number of scores that its last refresh was shown."""

    def update(state, logits, indices, step):
        return state, hard_targets(indices * 0, indices < 0, info.num_classes)

    return Method(
        lambda: np.zeros((), np.int32),
        update,
        refresh=lambda state, scores: 0 * state + len(scores.indices),
        predict=lambda state, logits: 0 * logits + state,
    )


@pytest.mark.parametrize(("source", "shown"), [("training", 2 * 8), ("pass", 30)])
def test_folds_refresh_from_the_source_that_the_run_uses(tmp_path, source, shown):
    vectors = np.random.default_rng(0).normal(size=(30, 4)).astype(np.float32)
    labels = np.where(np.arange(30) < 8, np.arange(30) % 2, -1)
    fields = {"steps": 6, "batch_size": 8, "folds": 2, "graph.neighbors": 3, "refresh.every": 2}
    config = load_config("frozen", {**fields, "refresh.source": source, "refresh.sample_size": 99})
    dataset = in_memory(Examples(vectors, labels), None, ["a", "b"])
    run.train(config, tmp_path, dataset, factory=reporting_its_refresh)
    assert np.unique(RunFolder(tmp_path).read_arrays("folds")["logits"]).tolist() == [shown]


@pytest.mark.parametrize(("spreading", "counts"), [(0, (9, 1)), (0.9, (20, 20))])
def test_a_method_is_told_the_counts_that_its_batches_hold(tmp_path, spreading, counts):
    truth = np.arange(40) // 20
    vectors = np.float32(np.random.default_rng(0).normal(size=(40, 4)) + 9 * truth[:, None])
    labels = np.where(np.isin(np.arange(40), [*range(9), 39]), truth, -1)
    config = load_config("frozen", {"method": "prg", "graph.spreading": spreading})
    dataset = in_memory(Examples(vectors, labels), None, ["a", "b"])
    experiment = run.plan(config, tmp_path, dataset).experiment
    assert experiment.info.label_counts == counts
    drawn = [experiment.draws.using(experiment.labeled)(step).labels for step in range(20)]
    assert np.mean(drawn) == pytest.approx(counts[1] / sum(counts), abs=0.03)
