"""From format 1 to format 2."""

import re
from pathlib import Path

import numpy as np

from adsh_prg.runs.formats.records import Json, Upgrade, fields_and_facts, record_of

# The fields that it lacked, with the values that give its behaviour.
LACKED = {
    "augment.crop": "first",
    "augment.cutout_style": "grey",
    "augment.padding": "reflect",
    "augment.policy": "fixmatch",
    "augment.views": "standard",
    "data.corrections": "",
    "data.label_column": "",
    "data.path_column": "",
    "data.window": [],
    "encoder.name": "",
    "model.head_init": "glorot",
    "prg.floor": 1.0,
    "prg.observe": "after",
    "prg.rivals": 10_000,
    "refit": False,
    "refresh.source": "pass",
    "rules": 1,
    "split.rounding": "up",
}
# Where each part of a descent stood, and where `optax.sgd` and `optax.adamw` have it.
_DESCENT = r"^(optimizer\.(?:inner_states\.(?:head\.inner_state|body\.inner_state\.0)\.)?)"
_SGD = {r"0\.1\.trace": "1.0.trace", r"1\.count": "1.1.count"}
_ADAM = {r"0\.0\.": "0.", r"1\.count": "2.count"}


def config(record: Json, folder: Path) -> Json:
    fields, facts = fields_and_facts(record)
    return record_of(LACKED | fields, facts)


def classifier(header: Json, folder: Path) -> Json:
    """It had no facts of its run."""
    facts = {"automatic": [], "data": "", "split": "unknown"}
    facts["class_names"] = [str(name) for name in header["classes"]]
    facts["input_shape"] = header["input_shape"]
    return header | {"config": LACKED | header["config"], "facts": facts}


def state(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """It chained its optimisers by hand, and kept a seed where there is now a key."""
    is_sgd = any(re.match(_DESCENT + r"0\.1\.trace", name) for name in arrays)

    def renamed(name: str) -> str:
        for old, new in (_SGD if is_sgd else _ADAM).items():
            if found := re.match(_DESCENT + old, name):
                return found[1] + new + name[found.end() :]
        return name

    migrated = {renamed(name): array for name, array in arrays.items()}
    migrated["key"] = np.array([0, migrated.pop("seed")], np.uint32)
    return migrated


UPGRADES: dict[str, Upgrade] = {"config": config, "classifier": classifier}
