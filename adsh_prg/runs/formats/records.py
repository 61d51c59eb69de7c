"""Takes the content of a config.json apart, and puts it together again."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from adsh_prg.schema import flatten, nested

Json = dict[str, Any]
Upgrade = Callable[[Json, Path], Json]  # from a file's content, and the folder that it is in


def fields_and_facts(record: Json) -> tuple[Json, Json]:
    """The fields by dotted name, and what stands under "run"."""
    fields = {name: x for name, x in record.items() if name not in ("format_version", "run")}
    return flatten(fields), dict(record["run"])


def record_of(fields: Json, facts: Json) -> Json:
    return {**nested(fields), "run": facts}
