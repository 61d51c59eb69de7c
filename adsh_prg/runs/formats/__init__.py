"""Turns what an earlier release wrote into the present format, as it is read.

No other package knows of an earlier format. Each has a module here, which makes the next of it.
"""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from adsh_prg.errors import UserError
from adsh_prg.runs.formats import format_1, format_2, format_3
from adsh_prg.runs.formats.journal_3 import JournalUpgrade as JournalUpgrade

FORMAT_VERSION = 4
_EARLIER = (format_1, format_2, format_3)

Json = dict[str, Any]


def check_version(version: Any, origin: object) -> None:
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise UserError(
            f"{origin} has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade adsh_prg"
        )
    if version not in range(1, FORMAT_VERSION + 1):
        raise UserError(f"{origin} is damaged: no release has format version {version!r}")


def upgraded(kind: str, content: Json, version: Any, origin: Path | str) -> Json:
    """Brings a file's content up to the present format.

    Args:
        kind: The stem of a JSON file in a run folder, or "classifier" for a saved one's header.
        origin: The file, for messages and for what lies beside it.
    """
    check_version(version, origin)
    try:
        for earlier in _EARLIER[version - 1 :]:
            if upgrade := earlier.UPGRADES.get(kind):
                content = upgrade(content, Path(origin).parent)
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{origin} is damaged: {type(error).__name__}: {error}") from error
    return content


def upgraded_notes(notes: Json, origin: Path | str) -> Json:
    """For the notes beside a model's arrays, which hold the record of its run."""
    version = notes["format_version"]
    check_version(version, origin)
    if "record" not in notes:
        return notes
    return notes | {"record": upgraded("config", notes["record"], version, origin)}


def upgraded_state(arrays: dict[str, np.ndarray], version: int) -> dict[str, np.ndarray]:
    """For the arrays of a checkpoint."""
    if version == 1:
        arrays = format_1.state(arrays)
    return format_3.state(arrays) if version <= 3 else arrays


def is_digest_of(recorded: str | None, files: Sequence[Path]) -> bool:
    """Whether this is how format 1 knew a user's code in these files: by their very bytes."""
    return recorded == hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
