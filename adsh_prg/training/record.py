"""What identifies a run, and what a second command on the same folder may change."""

import os
from typing import Any

from ml_collections import ConfigDict

from adsh_prg.config import flatten, from_fields, to_fields
from adsh_prg.data.dataset import digest
from adsh_prg.errors import Occupied
from adsh_prg.methods.registry import source_digest
from adsh_prg.run_folder import Json
from adsh_prg.training.experiment import Experiment

# These say where things are and how often they are written; the weights do not depend on them.
_FREE_FIELDS = {
    "log_every",
    "eval_every",
    "checkpoint_every",
    "checkpoints_kept",
    "checkpoint_dir",
    "report",
    "data.source",
    "data.labels",
    "data.cache_dir",
    "data.archive",
    "device_budget_gb",
}
_DIGESTS = {
    "data": "the data's content (inputs, labels or class names)",
    "split": "the split",
    "method_source": "the source of the method",
}
_NOT_CONFIG = ("format_version", "run")


def make_record(experiment: Experiment, automatic: list[str]) -> Json:
    """The content of `config.json`: every field, and under "run" the facts of this run."""
    dataset = experiment.dataset
    facts = {
        "automatic": automatic,
        "class_names": list(dataset.class_names),
        "input_shape": list(dataset.train.inputs.shape[1:]),
        "data": dataset.fingerprint,
        "split": digest(rows.astype("<i8") for rows in experiment.split),
        "method_source": source_digest(experiment.config.method),
    }
    return {**experiment.config.to_dict(), "run": facts}


def config_of(record: Json) -> ConfigDict:
    """Fields added since the record was written take their defaults."""
    return from_fields(flatten({k: v for k, v in record.items() if k not in _NOT_CONFIG}))


def automatic_choices(record: Json | None) -> dict[str, Any]:
    if record is None:
        return {}
    fields = to_fields(config_of(record))
    return {name: fields[name] for name in ("steps", *record["run"]["automatic"])}


def require_same_run(earlier: Json, now: Json, place: object) -> None:
    """Refuses any difference that affects the result, except a larger number of steps."""
    old, new = to_fields(config_of(earlier)), to_fields(config_of(now))
    if new["steps"] > old["steps"]:
        old["steps"] = new["steps"]
    for fields in (old, new):
        fields["init_from"] = fields["init_from"] and os.path.normpath(fields["init_from"])
    differences = [
        f"{name} was {old.get(name)!r} and is now {new.get(name)!r}"
        for name in sorted({*old, *new} - _FREE_FIELDS)
        if old.get(name) != new.get(name)
    ]
    differences += [
        f"{subject} has changed"
        for key, subject in _DIGESTS.items()
        if earlier["run"][key] != now["run"][key]
    ]
    if differences:
        data_changed = earlier["run"]["data"] != now["run"]["data"]
        raise Occupied(
            f"{place} holds a different run: {'; '.join(differences)}. "
            "Undo that to continue it, or use another --workdir"
            + (", where init_from can start from its weights" if data_changed else "")
        )
