"""What a run prints."""

import dataclasses

import jax

from adsh_prg.progress import duration
from adsh_prg.runs.folder import Json
from adsh_prg.runs.results.text import aligned, describe_labels, describe_scoring, describe_truth
from adsh_prg.training.assembly.experiment import Experiment
from adsh_prg.training.monitoring.countdown import Countdown


def opening(experiment: Experiment, workdir: object) -> str:
    config, info, dataset = experiment.config, experiment.info, experiment.dataset
    pool_batch = f" + {info.pool_batch_size}" if experiment.learner.method.uses_pool else ""
    processes = f" in {jax.process_count()} processes" if jax.process_count() > 1 else ""
    method = config.method
    if config.prior_correction:
        method += " with prior correction"
    if config.refit:
        method += ", then a refit"
    network = config.model.pretrained or config.model.name
    if config.model.pretrained and config.finetune.input_size:
        network += f" at {config.finetune.input_size} pixels"
    if config.finetune.adapter:
        network += f" with {config.finetune.adapter} in {config.finetune.blocks} block(s)"
    if dataset.encoder:
        network += f" on {config.encoder.name}"
    rows = {}
    if config.pretrain.steps:
        rows["pretrain"] = (
            f"{config.pretrain.steps:,} steps of {config.pretrain.batch_size} images without "
            f"labels, seed {config.pretrain.seed}"
        )
    rows |= {
        "run": f"{method}, {config.steps:,} steps of {config.batch_size}{pool_batch}, "
        f"{network}, seed {config.seed}",
        "devices": f"{jax.device_count()} × {jax.devices()[0].device_kind}{processes}, "
        f"{config.dtype}",
        "labels": describe_labels(dataset, experiment.split),
        "pool": f"{info.pool_size:,} of {' × '.join(map(str, dataset.train.inputs.shape[1:]))}, "
        + ("on the device" if experiment.is_resident else "streamed from the cache")
        + describe_truth(dataset, experiment.split),
        "scoring": describe_scoring(dataset, experiment.split),
        "folder": str(workdir),
    }
    return aligned(rows)


def extension(experiment: Experiment, earlier_steps: int, step: int) -> str:
    optimizer = experiment.optimizer
    before = dataclasses.replace(optimizer, steps=earlier_steps).rate(step)
    config, returning = experiment.config, ""
    if config.pretrain.steps and step < (end := config.pretrain.handover * config.steps):
        returning = f" So does the hand-over: spread labels train until step {end:,.0f}."
    return (
        f"steps rises from {earlier_steps:,} to {optimizer.steps:,}. The {optimizer.schedule} "
        f"schedule now spans the longer run: the learning rate at step {step:,} is "
        f"{optimizer.rate(step):.3g} where it was {before:.3g}. "
        "Periods in the config stay as they were; a method's own follow the new length."
        f"{returning}"
    )


def status(record: Json) -> str:
    parts = [f"loss {record['loss']:.3f}"]
    if "matched" in record:
        parts.append(f"views matched {record['matched']:.0%}")
    if "mask_rate" in record:
        parts.append(f"accepted {record['mask_rate']:.0%}")
    if "balanced_accuracy" in record:
        parts.append(f"balanced accuracy {record['balanced_accuracy']:.1%}")
    return "  ".join(parts)


def progress_line(record: Json, countdown: Countdown) -> str:
    steps, seconds_left = countdown.steps, countdown.seconds_left
    position = f"{countdown.name} step {record['step']:>{len(str(steps))}}/{steps}".lstrip()
    left = "unknown" if seconds_left is None else duration(seconds_left)
    return f"{position}  ETA {left}  {status(record)}"
