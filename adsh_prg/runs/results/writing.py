"""The files that every run with a model has."""

import numpy as np

from adsh_prg.data.dataset import Dataset
from adsh_prg.data.splits.lineage import Lineage
from adsh_prg.data.splits.listed import as_listed
from adsh_prg.data.splits.protocols import Split
from adsh_prg.data.splits.strangers import PoolTruth
from adsh_prg.runs.checkpoints import Arrays
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.record import Record
from adsh_prg.runs.summary import Summary
from adsh_prg.spreadsheet import table_rows


def write_record(folder: RunFolder, dataset: Dataset, record: Record) -> None:
    """With the list of what was skipped."""
    if dataset.skipped:
        with table_rows(folder.path / "skipped.csv") as write:
            for row in [("path", "reason"), *dataset.skipped.items()]:
                write(row)
    folder.write("config", record.content)


def write_split(folder: RunFolder, dataset: Dataset, split: Split, inherited: Lineage) -> None:
    truth, pool_counts = PoolTruth.of(dataset, split), None
    if truth.is_complete:
        labels = truth.labels[split.pool]
        pool_counts = np.bincount(labels[labels >= 0], minlength=len(dataset.class_names)).tolist()
    counts = {"labeled_counts": split.label_counts(dataset), "pool_counts": pool_counts}
    indices = {name: rows.tolist() for name, rows in split._asdict().items()}
    decisions = {"overrules": dataset.decisions} if dataset.decisions else {}
    known = {"pool_known": truth.known, "pool_strangers": truth.strangers}
    folder.write("split", {**counts, **indices, **decisions, **known}, indent=None)
    with table_rows(folder.path / "split_labeled.txt") as write:
        for entry in as_listed(dataset, split.labeled):
            write([entry])
    # A run keeps a copy of what it inherited, so that it resumes without the earlier one.
    own = inherited.after(dataset.train, split)
    folder.write("lineage", {"inherited": inherited._asdict(), "own": own._asdict()}, indent=None)


def write_results(folder: RunFolder, summary: Summary, arrays: dict[str, Arrays]) -> None:
    """The `arrays` are by the stem of their file. The summary comes last, and marks the end."""
    for stem, content in arrays.items():
        folder.write_arrays(stem, content)
    summary.write(folder)
