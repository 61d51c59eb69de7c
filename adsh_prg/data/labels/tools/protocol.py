"""What a labelling tool's format must offer, and what it is given."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from adsh_prg.data.labels.text_files import read_text
from adsh_prg.errors import UserError
from adsh_prg.progress import logger

Records = list[dict[str, Any]]  # the rows of a table, each with its cells by column


class Item(NamedTuple):
    path: str  # below the photos' folder
    label: str  # a person's, or empty
    guess: str  # the model's, or empty, as for any check
    confidence: float | None
    source: str  # as `labels` writes it


class Handover(NamedTuple):
    items: Sequence[Item]
    classes: Sequence[str]
    folder_name: str  # of the photos


class Tool(Protocol):
    @property
    def SUFFIXES(self) -> tuple[str, ...]: ...

    def read(self, path: Path) -> Records | None:
        """A person's labels, and no prediction. None if the file is not of this format."""

    def write(self, handover: Handover, path: Path) -> dict[Path, str]:
        """The text of that file, and of any other that goes with it."""


def read_json(path: Path) -> Any:
    text = read_text(path)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is damaged, or is no JSON ({error})") from None


def mention_predictions(path: Path, count: int) -> None:
    if count:
        logger.warning(f"{path}: {count:,} label(s) are a model's predictions, and are not used")
