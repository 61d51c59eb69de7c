"""CVAT's ImageNet lists: a name and a number on each line, with the classes in synsets.txt."""

import re
from pathlib import Path

from adsh_prg.data.labels.several import only_label
from adsh_prg.data.labels.text_files import read_text
from adsh_prg.data.labels.tools.protocol import Records
from adsh_prg.errors import UserError

_CLASSES = "synsets.txt"
_LINE = re.compile(r'\s*(?:"(.+)"|(.+?))((?:\s+\d+)*)\s*')  # A name with spaces is in quotes.


def read(path: Path) -> Records | None:
    is_list = path.suffix.lower() == ".txt" and path.name != _CLASSES
    if not is_list or not path.with_name(_CLASSES).is_file():
        return None
    classes = read_text(path.with_name(_CLASSES)).strip().splitlines()
    lines = [_LINE.fullmatch(line) for line in read_text(path).splitlines() if line.strip()]
    if not any(line and line[3] for line in lines):
        return None
    records = []
    for number, line in enumerate(filter(None, lines), 1):
        place, numbers = f"{path} row {number}", list(map(int, line[3].split()))
        if max(numbers, default=0) >= len(classes):
            raise UserError(
                f"{place} has the label {max(numbers)}, and {_CLASSES} has {len(classes)}"
            )
        label = only_label([classes[at] for at in numbers], place)
        records.append({"path": line[1] or line[2], "label": label})
    return records
