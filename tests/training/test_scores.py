import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import gmean
from sklearn import metrics

from adsh_prg.probe.scores import confusion_matrix, scores
from adsh_prg.training.tally import Tally


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=60))
def test_scores_match_scikit_learn(pairs):
    truth, prediction = np.transpose(pairs)
    confusion = confusion_matrix(truth, prediction, 4)
    recall = metrics.recall_score(truth, prediction, labels=np.unique(truth), average=None)
    assert (confusion == metrics.confusion_matrix(truth, prediction, labels=range(4))).all()
    ours = scores(confusion)
    assert ours["accuracy"] == pytest.approx(metrics.accuracy_score(truth, prediction))
    assert ours["balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(truth, prediction)
    )
    assert ours["geometric_mean"] == pytest.approx(gmean(recall))
    assert [value for value in ours["per_class_recall"] if value is not None] == recall.tolist()


def test_precision_counts_only_accepted_images_whose_truth_is_known():
    accepted = np.array([[3, 0], [1, 0], [2, 5]])
    logged = Tally(2, np.array([6.0, 4, 2]), np.array([12, 5]), accepted).metrics({})
    assert (logged["loss"], logged["mask_rate"]) == (3, 11 / 17)
    assert (logged["acceptance"], logged["precision"]) == ([0.5, 1], [0.75, None])
