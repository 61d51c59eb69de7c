"""From format 2 to format 3. A project of format 2 has a review.csv, and no journal."""

from pathlib import Path

from adsh_prg.files import REVIEW_TABLE
from adsh_prg.runs.formats.records import Json, Upgrade, fields_and_facts, record_of

# The fields that it lacked, with the values that give its behaviour.
LACKED = {
    "callback": "",
    "data.classes": [],
    "data.descriptions": [],
    "data.exclude": [],
    "data.rename": [],
    "data.split_column": "",
    "data.where": [],
    "encoder.class_names": True,
    "encoder.near_copies": False,
    "finetune.adapter": "",
    "finetune.blocks": 0,
    "finetune.head_start": "random",
    "finetune.rank": 0,
    "finetune.scale": 0.0,
    "finetune.weights": "",
    "graph.rare_classes": False,
    "model.head": "linear",
    "simpro.doubled_views": False,
    "split.strangers": [],
}


def config(record: Json, folder: Path) -> Json:
    fields, facts = fields_and_facts(record)
    corrections = Path(fields["data.corrections"])
    if corrections.name == REVIEW_TABLE and corrections.is_absolute():
        facts["folder"] = str(corrections.parent)  # Only this path says where the run was.
    elif not corrections.exists() and (folder / REVIEW_TABLE).exists():
        fields["data.corrections"] = ""  # The page has copied that file into review.csv.
    # A project's next round finds near copies, as every later one does.
    facts["automatic"] = [*facts["automatic"], "encoder.near_copies"]
    return record_of(LACKED | fields, facts)


def classifier(header: Json, folder: Path) -> Json:
    return header | {"config": LACKED | header["config"]}


UPGRADES: dict[str, Upgrade] = {"config": config, "classifier": classifier}
