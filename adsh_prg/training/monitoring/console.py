"""What a run prints."""

import dataclasses
from collections.abc import Sequence

import jax

from adsh_prg.progress import duration
from adsh_prg.runs.folder import Json
from adsh_prg.training.assembly.data import scored_examples
from adsh_prg.training.assembly.experiment import Experiment
from adsh_prg.training.scores import CROSS_VALIDATED, FOLDS_CAVEAT

_MOST_CLASSES_LISTED = 20


def opening(experiment: Experiment, workdir: object) -> str:
    config, info, dataset = experiment.config, experiment.info, experiment.dataset
    given = experiment.label_counts
    counts = [f"{name}: {n}" for name, n in zip(dataset.class_names, given, strict=True)]
    if len(counts) > _MOST_CLASSES_LISTED:
        counts = [f"{min(given)} to {max(given)} per class"]
    scored_split, scored = scored_examples(dataset, experiment.split)
    pool_batch = f" + {info.pool_batch_size}" if experiment.learner.method.uses_pool else ""
    processes = f" in {jax.process_count()} processes" if jax.process_count() > 1 else ""
    method = config.method + " with prior correction" * config.prior_correction
    if config.graph.neighbors and config.graph.spreading:
        method += " on spread labels"
    method += ", then a refit" * config.refit
    network = config.model.pretrained or config.model.name
    if config.model.pretrained and config.finetune.input_size:
        network += f" at {config.finetune.input_size} pixels"
    if dataset.encoder:
        network += f" on {config.encoder.name}"
    unscored = f"cross-validation in {config.folds} folds" if config.folds else "nothing"
    rows = {
        "run": f"{method}, {config.steps:,} steps of {config.batch_size}{pool_batch}, "
        f"{network}, seed {config.seed}",
        "devices": f"{jax.device_count()} × {jax.devices()[0].device_kind}{processes}, "
        f"{config.dtype}",
        "labels": f"{sum(given):,} in {info.num_classes} classes ({', '.join(counts)})",
        "pool": f"{info.pool_size:,} of {' × '.join(map(str, dataset.train.inputs.shape[1:]))}, "
        + ("on the device" if experiment.is_resident else "streamed from the cache"),
        "scoring": f"{len(scored.labels):,} {scored_split} examples" if scored else unscored,
        "folder": workdir,
    }
    return "\n".join(f"{name:<8} {text}" for name, text in rows.items())


def extension(experiment: Experiment, earlier_steps: int, step: int) -> str:
    optimizer = experiment.optimizer
    before = dataclasses.replace(optimizer, steps=earlier_steps).rate(step)
    return (
        f"steps rises from {earlier_steps:,} to {optimizer.steps:,}. The {optimizer.schedule} "
        f"schedule now spans the longer run: the learning rate at step {step:,} is "
        f"{optimizer.rate(step):.3g} where it was {before:.3g}. "
        "Periods in the config stay as they were; a method's own follow the new length."
    )


def status(record: Json) -> str:
    parts = [f"loss {record['loss']:.3f}"]
    if "mask_rate" in record:
        parts.append(f"accepted {record['mask_rate']:.0%}")
    if "balanced_accuracy" in record:
        parts.append(f"balanced accuracy {record['balanced_accuracy']:.1%}")
    return "  ".join(parts)


def progress_line(record: Json, steps: int, seconds_left: float | None) -> str:
    position = f"step {record['step']:>{len(str(steps))}}/{steps}"
    left = "unknown" if seconds_left is None else duration(seconds_left)
    return f"{position}  ETA {left}  {status(record)}"


def closing(summary: Json) -> str:
    """The scores, then recall per class beside the label counts."""
    if summary["scored_split"] is None:
        return f"Step {summary['step']}: there is no test set and no held-out label to score on."
    low, high = summary["balanced_accuracy_interval"]
    headline = (
        f"Step {summary['step']}, on {summary['scored_count']:,} {summary['scored_split']} "
        f"examples: accuracy {summary['accuracy']:.1%}, balanced accuracy "
        f"{summary['balanced_accuracy']:.1%} (95% interval {low:.1%} to {high:.1%}), "
        f"geometric mean {summary['geometric_mean']:.1%}"
    )
    if unscored := summary["per_class_recall"].count(None):
        headline += f"\nThe scores leave out {unscored} class(es) with no example to score on."
    if summary["scored_split"] == CROSS_VALIDATED:
        headline += f"\n{FOLDS_CAVEAT}"
    table = _recall_table(
        summary["class_names"], summary["labeled_counts"], summary["per_class_recall"]
    )
    return "\n".join(["", headline, "", *table])


def _recall_table(
    names: Sequence[str], counts: Sequence[int], recalls: Sequence[float | None]
) -> list[str]:
    width = max(len("class"), *map(len, names))
    rows = sorted(zip(names, counts, recalls, strict=True), key=lambda row: -row[1])
    lines = [
        f"{name:<{width}}  {count:>6}  " + ("not scored" if recall is None else f"{recall:>6.1%}")
        for name, count, recall in rows
    ]
    return [f"{'class':<{width}}  labels  recall", *lines]
