"""The metadata.jsonl or metadata.csv that `datasets` reads in an `imagefolder`."""

import csv
import io
import json
from pathlib import Path

from adsh_prg.data.labels.own_rows import CHECK
from adsh_prg.data.labels.tools.protocol import Handover, Records
from adsh_prg.spreadsheet import guard

SUFFIXES = (".jsonl", ".csv")


def read(path: Path) -> Records | None:
    """It is a plain table."""
    return None


def write(handover: Handover, path: Path) -> dict[Path, str]:
    rows = [
        {
            "file_name": item.path,
            "label": item.label or None,
            "guess": item.guess or None,
            "confidence": item.confidence,
            "is_check": "yes" if item.source == CHECK else None,
        }
        for item in handover.items
    ]
    if path.suffix.lower() != ".csv":
        return {path: "".join(f"{json.dumps(row)}\n" for row in rows)}
    writer = csv.writer(text := io.StringIO())
    writer.writerow(rows[0])
    writer.writerows([guard(x) if isinstance(x, str) else x for x in row.values()] for row in rows)
    return {path: text.getvalue()}
