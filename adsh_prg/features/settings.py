"""The fields that decide what a model reads: the data, and any encoder that it passes through."""

import dataclasses
import os

from adsh_prg.data.sources.settings import DataSettings
from adsh_prg.models.weights.hub import absolute_if_local
from adsh_prg.schema import Resume, one_of, setting


def encoder_names(text: str) -> list[str]:
    """Commas separate them, unless that is one folder's name."""
    return [text] if os.path.exists(text) else [name.strip() for name in text.split(",")]


def _absolute_encoders(text: str) -> str:
    return ",".join(map(absolute_if_local, encoder_names(text)))


@dataclasses.dataclass(frozen=True)
class EncoderSettings:
    name: str = setting("", resume=Resume.FREE, settle=_absolute_encoders)
    class_names: bool = setting(True)
    near_copies: bool = setting(True)


@dataclasses.dataclass(frozen=True)
class InputSettings:
    """Networks and projects both have these."""

    data: DataSettings
    encoder: EncoderSettings
    dtype: str = setting("float32", one_of("float32", "bfloat16"), is_open=True)
