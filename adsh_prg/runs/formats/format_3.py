"""From format 3 to format 4. In format 3 a project had all the fields of a network too."""

from pathlib import Path

import numpy as np

from adsh_prg.runs.formats.records import Json, Upgrade, fields_and_facts, record_of
from adsh_prg.schema import OPTIONS

# The fields that it may lack, with the values that give its behaviour.
LACKED = {
    "data.further": [],
    "data.meant": ["*"],
    "data.subfolders": "auto",
    "labeled_sampling": "epochs",
    "optimizer.adam_rate": 0.005,
    "pretrain.batch_size": 128,
    "pretrain.folder": "",
    "pretrain.handover": 0.75,
    "pretrain.jitter": 0.4,
    "pretrain.learning_rate": 0.02,
    "pretrain.least_area": 0.2,
    "pretrain.optimizer": "muon",
    "pretrain.seed": 0,
    "pretrain.share": 0.0,
    "pretrain.steps": 0,
    "pretrain.temperature": 0.3,
    "pretrain.view_scale": 1.0,
    "simpro.adapts": False,
    "split.labeled": "",
}
# How the names of fields start.
_OF_PROJECTS = (
    *("data.", "split.", "encoder.", "graph."),
    *("folds", "seed", "dtype", "report", "optimizer.weight_decay"),
)
_NOT_OF_NETWORKS = ("graph.", "folds", "encoder.class_names")
_OF_STEPS = ("step", "method", "loss", "steps_per_second", "median_of_last_20")
# Under `rules=1`, these reached a user's method even if it had defaults of its own.
_FIRST_OPTIONS = ("fade", "prg.alpha", "prg.window", "prg.class_mass", "prg.empty_row")


def config(record: Json, folder: Path) -> Json:
    fields, facts = fields_and_facts(record)
    fields = LACKED | fields
    fields.pop("revised", None)
    if fields.pop("rules", None) == 1:
        fields = _with_first_options(fields)

    # A run that the trainer fitted on a graph keeps its network, and goes on as a project.
    has_graph = bool(fields.get("graph.neighbors"))
    is_project = has_graph or "folder" in facts or not facts.get("split", "unknown")
    facts["kind"] = "project" if is_project else "network"
    facts["is_probe"] = facts.pop("probe", False)
    if not is_project:
        fields = {name: x for name, x in fields.items() if not name.startswith(_NOT_OF_NETWORKS)}
    elif facts["is_probe"] or not facts["split"]:
        fields = {name: x for name, x in fields.items() if name.startswith(_OF_PROJECTS)}
    if is_project and not has_graph:
        fields.pop("graph.neighbors", None)
    if is_project:
        facts.setdefault("labels", facts["data"])
    return record_of(fields, facts)


def _with_first_options(fields: Json) -> Json:
    if ":" not in fields["method"]:  # A bundled method then took no other option.
        strength = f"{OPTIONS}strength"
        return {k: x for k, x in fields.items() if k == strength or not k.startswith(OPTIONS)}
    given = (name for name in _FIRST_OPTIONS if fields[name])
    return {OPTIONS + name.rpartition(".")[2]: fields[name] for name in given} | fields


def summary(content: Json, folder: Path) -> Json:
    """A probe's had the keys of a network's, with step 0, and its advice had no number."""
    if content.get("step") != 0:
        return content
    if kind := content.get("label_next"):
        content = content | {"advice": {"kind": kind, "photos": 0}}
    return {key: value for key, value in content.items() if key not in _OF_STEPS}


def split(content: Json, folder: Path) -> Json:
    return {"pool_known": 0, "pool_strangers": 0, **content}


def sweep(content: Json, folder: Path) -> Json:
    return {"reference": "fixmatch", "comparison": False, **content}


def tasks(content: Json, folder: Path) -> Json:
    """Those of a job array, which may still be queued."""
    gone = (*_NOT_OF_NETWORKS, "rules", "revised")
    for task in content["tasks"]:
        task["fields"] = {k: x for k, x in task["fields"].items() if not k.startswith(gone)}
    return content


def classifier(header: Json, folder: Path) -> Json:
    record = config(record_of(header.pop("config"), header.pop("facts")), folder)
    parameters = header["parameters"]
    if parameters.get("config") == "frozen":  # Its next `fit` takes no field of a network.
        overrides = (parameters["overrides"] or {}).items()
        kept = {name: value for name, value in overrides if name.startswith(_OF_PROJECTS)}
        parameters |= {"method": "auto", "steps": "auto", "overrides": kept or None}
    return {"feature_names": [], "renamed": None, **header, "record": record}


def state(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """It may lack the count of strangers."""
    if "tally.proposed" not in arrays:  # as in pretraining
        return arrays
    return {"tally.strangers": np.zeros_like(arrays["tally.proposed"]), **arrays}


UPGRADES: dict[str, Upgrade] = {
    "config": config,
    "summary": summary,
    "split": split,
    "sweep": sweep,
    "tasks": tasks,
    "classifier": classifier,
}
