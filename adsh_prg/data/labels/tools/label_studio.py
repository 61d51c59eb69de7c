"""Label Studio's JSON and JSON-MIN, for its template Image Classification."""

import json
import urllib.parse
from pathlib import Path
from typing import Any

from adsh_prg.data.labels.own_rows import AS_WRITTEN, CHECK, SOURCE
from adsh_prg.data.labels.several import only_label
from adsh_prg.data.labels.tools.protocol import Handover, Item, Records, read_json

SUFFIXES = (".json",)
_OF_TASKS = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time")


def read(path: Path) -> Records | None:
    tasks = read_json(path)
    if not (isinstance(tasks, list) and tasks and all(isinstance(task, dict) for task in tasks)):
        return None
    records = []
    for number, task in enumerate(tasks, 1):
        place = f"{path} task {number}"
        records += _annotated(task, place) if "data" in task else [_minimal(task, place)]
    return records


def write(handover: Handover, path: Path) -> dict[Path, str]:
    tasks = [_task(item, handover.folder_name) for item in handover.items]
    return {path: json.dumps(tasks, indent=1)}


def _annotated(task: dict[str, Any], place: str) -> Records:
    """A row for each annotation, so that two that differ are a conflict."""
    data = {name: value for name, value in task["data"].items() if name != "label"}
    annotations = (x for x in task.get("annotations") or () if not x.get("was_cancelled"))
    labels = [
        only_label([x for part in each["result"] for x in part["value"].get("choices", ())], place)
        for each in annotations
    ]
    return [data | {"label": label} for label in labels or [""]]


def _minimal(task: dict[str, Any], place: str) -> dict[str, Any]:
    # In a file that Label Studio did not write, `id` may name the image.
    idle = _OF_TASKS if set(task).intersection(_OF_TASKS[1:]) else ()
    record = {name: value for name, value in task.items() if name not in idle}
    for name, value in record.items():
        if isinstance(value, dict) and "choices" in value:
            record[name] = only_label(value["choices"], place)
    return record


def _task(item: Item, folder_name: str) -> dict[str, Any]:
    def chosen(label: str) -> dict[str, Any]:
        result = {"from_name": "choice", "to_name": "image", "type": "choices"}
        return {"result": [result | {"value": {"choices": [label]}}]}

    location = urllib.parse.quote(f"{folder_name}/{item.path}", errors="backslashreplace")
    # A guess that someone submits there is their label, so only labels are marked as ours.
    source = item.source if item.label or item.source == CHECK else ""
    data = {"image": f"/data/local-files/?d={location}", SOURCE: source, AS_WRITTEN: item.label}
    predicted = chosen(item.guess) | {"score": item.confidence, "model_version": "adsh_prg"}
    return {
        "data": data,
        "annotations": [chosen(item.label)] if item.label else [],
        "predictions": [predicted] if item.guess else [],
    }
