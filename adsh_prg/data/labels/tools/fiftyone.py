"""The labels.json of FiftyOne's FiftyOneImageClassificationDataset.

It holds one field, so the guesses go into a second such file.
"""

import json
import posixpath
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
    classes, records, predicted = content.get("classes"), [], 0

    def name_of(target: Any, place: str) -> str:
        if isinstance(target, dict) and "bounding_box" in target:
            raise UserError(f"{place} has a box, and no class of the whole image")
        target = target["label"] if isinstance(target, dict) else target
        if classes and isinstance(target, int) and target not in range(len(classes)):
            raise UserError(f"{place} has the label {target}, of {len(classes)} classes")
        return str(classes[target] if classes and isinstance(target, int) else target)

    for name, value in content["labels"].items():
        targets = [
            x for x in (value if isinstance(value, list) else [value]) if x not in (None, -1)
        ]
        given = [x for x in targets if not isinstance(x, dict) or x.get("confidence") is None]
        predicted, place = predicted + len(targets) - len(given), f"{path}: {name}"
        records.append(
            {"path": name, "label": only_label([name_of(x, place) for x in given], place)}
        )
    mention_predictions(path, predicted)
    return records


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
