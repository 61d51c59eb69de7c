"""The labels.json of FiftyOne's FiftyOneImageClassificationDataset.

It holds one field, so the guesses go into a second such file.
"""

import json
import posixpath
import re
from pathlib import Path
from typing import Any

from adsh_prg.data.labels.several import only_label
from adsh_prg.data.labels.tools.protocol import Handover, Records, mention_predictions, read_json
from adsh_prg.errors import UserError

SUFFIXES = (".json",)


def read(path: Path) -> Records | None:
    content = read_json(path)
    if not (isinstance(content, dict) and isinstance(content.get("labels"), dict)):
        return None
    classes, records, predicted = content.get("classes") or [], [], 0
    for name, value in content["labels"].items():
        targets = [x for x in (value if isinstance(value, list) else [value]) if x is not None]
        given = [x for x in targets if not isinstance(x, dict) or x.get("confidence") is None]
        predicted, place = predicted + len(targets) - len(given), f"{path}: {name}"
        labels = [_class_name(target, classes, place) for target in given]
        records.append({"path": name, "label": only_label(list(filter(None, labels)), place)})
    mention_predictions(path, predicted)
    return records


def _class_name(target: Any, classes: list[Any], place: str) -> str:
    """Empty for −1. A number means one of the `classes`, also as text unless it is one's name."""
    if isinstance(target, dict) and "bounding_box" in target:
        raise UserError(f"{place} has a box, and no class of the whole image")
    target = target["label"] if isinstance(target, dict) else target
    whole = re.fullmatch(r"(-?\d{1,9})(\.0*)?", str(target))
    if isinstance(target, str) and (target in classes or not whole):
        return target
    number = int(whole[1]) if whole else None
    if number == -1:
        return ""
    if number is None or (classes and number not in range(len(classes))):
        raise UserError(f"{place} has the label {target}, of {len(classes)} classes")
    return str(classes[number] if classes else number)


def write(handover: Handover, path: Path) -> dict[Path, str]:
    numbers = {name: number for number, name in enumerate(handover.classes)}
    items = {posixpath.splitext(item.path)[0]: item for item in handover.items}
    if len(items) < len(handover.items):
        raise UserError(
            "FiftyOne knows a photo by its name without the extension, and two share one"
        )

    def text(labels: dict[str, Any]) -> str:
        return json.dumps({"classes": list(handover.classes), "labels": labels}, indent=1)

    files = {path: text({name: numbers.get(item.label) for name, item in items.items()})}
    guesses = {
        name: {"label": numbers[item.guess], "confidence": item.confidence} if item.guess else None
        for name, item in items.items()
    }
    if any(guesses.values()):
        files[path.with_suffix(".predictions.json")] = text(guesses)
    return files
