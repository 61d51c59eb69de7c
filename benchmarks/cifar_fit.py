"""`fit`'s pretrained encoder on the main job's labels, with a sample of its pool and test set."""

import argparse

import numpy as np

from adsh_prg import Classifier, process
from adsh_prg.data.dataset import UNLABELED
from adsh_prg.data.randomness import stream
from adsh_prg.data.sources import load_dataset
from adsh_prg.data.splits.protocols import SplitSettings, make_split
from adsh_prg.features.datasets import find_encoders
from adsh_prg.project.settings import Settings
from benchmarks.contest import print_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cifar", help="an .npz, or a folder with train/ and test/")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--sample", type=int, default=500, help="of the pool, and of the test set")
    options = parser.parse_args()
    process.keep_freed_memory()
    dataset = load_dataset(options.cifar)
    train, test = dataset.train, dataset.test
    pool, tested = (
        np.sort(stream(0, "sample").permutation(len(part.labels))[: options.sample])
        for part in (train, test)
    )
    encoders = find_encoders(Settings.of({}))
    pool_features = encoders.of_arrays(train.inputs[pool])
    test_features, truth = encoders.of_arrays(test.inputs[tested]), test.labels[tested]

    rows = []
    for seed in options.seeds:
        labeled = make_split(train.labels, dataset.class_names, SplitSettings("cadr", seed)).labeled
        others = pool_features[~np.isin(pool, labeled)]
        features = np.concatenate([encoders.of_arrays(train.inputs[labeled]), others])
        labels = np.concatenate([train.labels[labeled], np.full(len(others), UNLABELED)])
        guesses = (
            Classifier(config="frozen", seed=seed).fit(features, labels).predict(test_features)
        )
        recalls = [np.mean(guesses[truth == label] == label) for label in np.unique(truth)]
        rows.append([str(seed), f"{100 * np.mean(recalls):.1f}"])
    print_table(["split seed", "balanced accuracy"], rows)


if __name__ == "__main__":
    main()
