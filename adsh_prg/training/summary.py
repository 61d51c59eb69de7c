"""What a run folder says of its run: the description at the start, and the summary at the end."""

import statistics
from collections.abc import Callable

import jax
import numpy as np

from adsh_prg.core import TrainState
from adsh_prg.core.network import REFIT
from adsh_prg.data.dataset import Dataset, Inputs, first_copies
from adsh_prg.data.randomness import stream
from adsh_prg.features.familiarity import References
from adsh_prg.runs.checkpoints import Arrays
from adsh_prg.runs.folder import Json, RunFolder
from adsh_prg.runs.migrations import FORMAT_VERSION
from adsh_prg.runs.record import Record
from adsh_prg.spreadsheet import table_rows
from adsh_prg.training.assembly.experiment import Experiment
from adsh_prg.training.evaluation import score_sheet
from adsh_prg.training.folds import Folds
from adsh_prg.training.monitoring.gallery import gallery
from adsh_prg.training.scores import HEADLINE

_RECENT_EVALUATIONS = 20
_REFERENCES = 8192


def describe_run(experiment: Experiment, folder: RunFolder, record: Record) -> None:
    split, train, info = experiment.split, experiment.dataset.train, experiment.info
    pool_counts = None
    if (train.labels[np.setdiff1d(split.pool, split.labeled)] >= 0).all():
        pool_counts = np.bincount(train.labels[split.pool], minlength=info.num_classes).tolist()
    counts = {"labeled_counts": experiment.label_counts, "pool_counts": pool_counts}
    indices = {name: rows.tolist() for name, rows in split._asdict().items()}
    folder.remove("summary")
    folder.write("split", {**counts, **indices}, indent=None)
    # A run keeps a copy of what it inherited, so that it resumes without the earlier one.
    inherited, own = experiment.inherited, experiment.inherited.after(train, split)
    folder.write("lineage", {"inherited": inherited._asdict(), "own": own._asdict()}, indent=None)
    describe_data(experiment.dataset, folder, record)


def describe_data(dataset: Dataset, folder: RunFolder, record: Record) -> None:
    if dataset.skipped:
        with table_rows(folder.path / "skipped.csv") as write:
            for row in [("path", "reason"), *dataset.skipped.items()]:
                write(row)
    folder.write("config", record.content)


def keepsakes(
    experiment: Experiment,
    state: TrainState,
    logits_of: Callable[[Inputs], np.ndarray],
    folds: Folds | None,
) -> dict[str, Arrays]:
    """The arrays that later commands need of the data, by the stem of their file."""
    kept = {"folds": folds._asdict()} if folds else {}
    if experiment.config.report and (photos := gallery(experiment, logits_of, folds)):
        kept["photos"] = photos
    if experiment.config.refit:
        kept[REFIT] = jax.device_get(state.average[REFIT])
    if graph := experiment.graph:
        sample = stream(experiment.config.seed, "references").permutation(graph.sample)
        rows = np.sort(sample[:_REFERENCES])
        inputs = graph.inputs[rows[first_copies(graph.inputs, rows)[rows] == rows]]
        scaling = jax.device_get(state.average["normalization"])
        logits = logits_of(inputs) / (folds.temperature if folds else 1)
        kept["references"] = References.of(scaling, inputs, logits)._asdict()
    return kept


def summarize(
    experiment: Experiment,
    folder: RunFolder,
    records: list[Json],
    steps_per_second: float | None,
    confusion: np.ndarray | None,
    folds: Folds | None,
    arrays: dict[str, Arrays],
) -> Json:
    recent = [record for record in records if "accuracy" in record][-_RECENT_EVALUATIONS:]
    summary = {
        "format_version": FORMAT_VERSION,
        "step": experiment.config.steps,
        "method": experiment.config.method,
        "loss": records[-1]["loss"],
        "steps_per_second": steps_per_second,
        "median_of_last_20": {
            name: statistics.median(record[name] for record in recent) if recent else None
            for name in HEADLINE
        },
        **score_sheet(experiment.dataset, experiment.split, confusion, folds),
    }
    for stem, content in arrays.items():
        folder.write_arrays(stem, content)
    folder.write("summary", summary)
    return summary
