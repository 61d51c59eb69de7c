"""What a project is given, and how it remembers that from one round to the next."""

import dataclasses
import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from adsh_prg.data.splits.protocols import SplitSettings
from adsh_prg.errors import UserError
from adsh_prg.features.settings import InputSettings
from adsh_prg.probe.spreading import Spreading
from adsh_prg.runs.record import Record
from adsh_prg.schema import (
    NOT_NEGATIVE,
    POSITIVE,
    SEED,
    Field,
    Rule,
    Values,
    between,
    fields_of,
    flatten,
    setting,
    typed,
)

DEFAULT_ENCODER = "facebook/dinov2-small"
ENCODERS_FOR_NAMES = "google/siglip2-base-patch16-224,facebook/dinov2-small"
HOW_TO_READ_TEXT = f"fit again with --encoder={ENCODERS_FOR_NAMES}"
_FOLDS = Rule("0, or 2 to 100", lambda count: count == 0 or 2 <= count <= 100)
_LEAST_SAMPLE, _SAMPLE_PER_CLASS = 20_000, 60
_LARGEST_SAMPLE = 100_000  # The search for neighbours is quadratic in it.


@dataclasses.dataclass(frozen=True)
class GraphSettings:
    neighbors: int = setting(12, between(1, 256))
    sample_size: int = setting(0, between(2, 2**20), is_open=True)  # 0 goes by the classes
    whitening: float = setting(1.0, between(0, 2))
    spreading: float = setting(0.9, between(0, 0.999))
    label_weight: float = setting(5.0, POSITIVE)
    rare_classes: bool = setting(True)

    def sample_size_for(self, num_classes: int) -> int:
        usual = min(max(_SAMPLE_PER_CLASS * num_classes, _LEAST_SAMPLE), _LARGEST_SAMPLE)
        return self.sample_size or usual

    @property
    def how_labels_spread(self) -> Spreading:
        return Spreading(self.spreading, self.label_weight, self.rare_classes)


@dataclasses.dataclass(frozen=True)
class HeadSettings:
    weight_decay: float = setting(5e-3, NOT_NEGATIVE)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings(InputSettings):
    """All that a project's model depends on, besides the journal. docs/config.md has each field."""

    split: SplitSettings
    graph: GraphSettings
    optimizer: HeadSettings
    seed: int = setting(0, SEED)
    folds: int = setting(5, _FOLDS)
    report: bool = setting(True)

    @classmethod
    def of(cls, given: Values) -> Self:
        """From values by dotted name. All others have their defaults, or follow from these."""
        encoder = ENCODERS_FOR_NAMES if given.get("data.classes") else DEFAULT_ENCODER
        split = typed(SplitSettings, given, "split.").automatic_values(given.get("seed", 0))
        settings = typed(cls, {"data.source": "", "encoder.name": encoder, **split, **given})
        if not settings.encoder.name:
            raise UserError("a project needs encoder.name; to train on pixels, use adsh-prg train")
        return settings

    @property
    def fields(self) -> dict[str, Any]:
        """As config.json has them."""
        values = flatten(dataclasses.asdict(self))
        values["graph.sample_size"] = self.graph.sample_size or None
        return {name: values[name] for name in FIELDS}

    def with_data(self, **changes: Any) -> Self:
        return dataclasses.replace(self, data=dataclasses.replace(self.data, **changes))


FIELDS = fields_of(Settings)
del FIELDS["data.default_side"]  # The encoder decides the images' size.


@dataclasses.dataclass(frozen=True)
class Given:
    """What a user has given a project, by dotted name. It is the same from every front end."""

    values: Values = dataclasses.field(default_factory=dict)
    further_labels: Sequence[str] = ()  # files that join `data.labels`
    further_folders: Sequence[str] = ()  # those that join `data.further`

    @classmethod
    def read(
        cls, overrides: Values, labels: Sequence[str] = (), folders: Sequence[str] = ()
    ) -> Self:
        """Checks what was typed. An empty name among the `labels` clears the files before it."""
        values = {name: _field(name).read(name, value) for name, value in overrides.items()}
        if "data.classes" in values:
            values.setdefault("data.descriptions", ())
        files: list[str] = []
        for file in labels:
            if file:
                files += _field("data.labels").read("data.labels", [file])
            else:
                values["data.labels"], files = (), []
        return cls(values, files, _field("data.further").read("data.further", list(folders)))

    @classmethod
    def remembered(cls, record: Record | None) -> Self:
        """What a run was given. What it chose is chosen again, unless that is a window."""
        if record is None:
            return cls()
        chosen = set(record.automatic)
        if record.inputs.data.window:  # Another window would embed every image again.
            chosen.discard("data.window")
        return cls({k: x for k, x in record.fields.items() if k in FIELDS and k not in chosen})

    def then(self, later: "Given") -> Self:
        """The `later` values replace these, and its label files and folders join these."""
        values = {**self.values, **later.values}
        values["data.labels"] = _distinct([*values.get("data.labels", ()), *later.further_labels])
        folders = _distinct([*values.get("data.further", ()), *later.further_folders])
        if folders and (source := values.get("data.source")):
            # Paths count from the first folder, so it stays the first in any order of naming.
            first, named = self.values.get("data.source", source), _distinct([source, *folders])
            others = tuple(x for x in named if Path(x).resolve() != Path(first).resolve())
            if len(others) < len(named) or source in self.values.get("data.further", ()):
                values["data.source"], folders = first, others
        values["data.further"] = folders
        return type(self)({name: value for name, value in values.items() if value is not None})

    @property
    def automatic(self) -> list[str]:
        return [name for name, field in FIELDS.items() if field.is_open and name not in self.values]

    def settings(self) -> Settings:
        """Without a window for deep images, unless one was given."""
        return Settings.of(self.values)

    def surveyed_settings(self) -> Settings:
        """With a window that suits the folder's deep images, unless one was given."""
        settings = self.settings()
        if "data.window" in self.values:
            return settings
        return settings.with_data(window=settings.data.survey_window())


def _distinct(paths: Sequence[str]) -> tuple[str, ...]:
    """The same file may be reached by several paths."""
    return tuple({Path(path).resolve(): path for path in paths}.values())


def _field(name: str) -> Field:
    if name in FIELDS:
        return FIELDS[name]
    close = difflib.get_close_matches(name, FIELDS, n=1, cutoff=0.8)
    close += [known for known in FIELDS if known.endswith(f".{name}")]
    hint = f"; did you mean {close[-1]}?" if close else "."
    raise UserError(
        f"fit has no field {name!r}{hint} The fields of a network, such as method and steps, apply "
        "to adsh-prg train, where --config=frozen trains on the same features; see docs/config.md"
    )
