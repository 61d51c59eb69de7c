"""What a run says of itself in `config.json`: its fields, and under "run" its facts."""

import dataclasses
from collections.abc import Callable
from typing import Any, Literal, Self

from adsh_prg.data.dataset import Dataset
from adsh_prg.data.splits.protocols import SplitSettings
from adsh_prg.errors import UserError
from adsh_prg.features.settings import InputSettings
from adsh_prg.models.architecture import Architecture
from adsh_prg.parallel import cluster
from adsh_prg.runs.folder import Json, RunFolder
from adsh_prg.schema import Values, flatten, nested, typed

Kind = Literal["network", "project"]


@dataclasses.dataclass(frozen=True)
class Record:
    kind: Kind  # whether `train` or `fit` made the run
    fields: Values  # those of a config, or of a project's settings
    automatic: list[str]  # the fields that were chosen, and not given
    class_names: list[str]
    input_shape: list[int]
    data: str  # a digest of the inputs, labels and class names
    split: str  # a digest; empty while a project has no model
    pixel_scale: int | None = None
    encoder: str = ""  # the identity of the encoder whose features the model reads
    encoder_name: str = ""  # with its revision on the Hub
    temperature: float = 1.0  # Logits are divided by it.
    is_probe: bool = False  # Its model is a head in probe.npz, and no checkpoint.

    # Of a network:
    method_info: Json | None = None  # the method's `Info`, if it has a say in predictions
    pretrained: str = ""  # `model.pretrained`, with its revision
    frozen_weights: str | None = None  # a digest of those around the adapters
    pretraining: str | None = None  # a digest of all that the first stage depends on
    method_source: str | None = None  # digests of a user's own code
    network_source: str | None = None
    views_source: str | None = None

    # Of a project:
    project: str = ""  # an id that all of its rounds and copies share
    class_keys: dict[str, str] = dataclasses.field(default_factory=dict)  # the journal's, by name
    folder: str = ""  # where it was, so that its photos are found once all has moved
    label_revision: int = 0  # of the journal, so that classes are found once they are renamed
    labels: str = ""  # a digest of which examples share a training label

    @classmethod
    def of(cls, kind: Kind, fields: Values, dataset: Dataset, **facts: Any) -> Self:
        return cls(
            kind,
            fields,
            class_names=list(dataset.class_names),
            input_shape=list(dataset.train.inputs.shape[1:]),
            data=dataset.fingerprint,
            pixel_scale=dataset.pixel_scale,
            encoder=dataset.encoder,
            encoder_name=dataset.encoder_name,
            **facts,
        )

    @classmethod
    def read(cls, folder: RunFolder) -> Self | None:
        content = folder.read("config")
        return cls.parse(content, folder.path / "config.json") if content else None

    @classmethod
    def require(cls, folder: RunFolder) -> Self:
        return cls.parse(folder.require("config"), folder.path / "config.json")

    @classmethod
    def parse(cls, content: Json, origin: object) -> Self:
        fields = {name: x for name, x in content.items() if name not in ("format_version", "run")}
        try:
            record = cls(fields=flatten(fields), **content["run"])
            _ = record.inputs, record.split_settings  # Making them checks their values.
        except (UserError, TypeError) as error:
            raise UserError(f"{origin} is damaged, or from a later release: {error}") from error
        return record

    @property
    def content(self) -> Json:
        """Without the facts that have their defaults."""
        facts = {
            fact.name: getattr(self, fact.name)
            for fact in dataclasses.fields(self)
            if fact.name != "fields" and getattr(self, fact.name) not in (fact.default, {})
        }
        sections: Json = {"method_options": {}} if self.kind == "network" else {}
        return {**sections, **nested(self.fields), "run": facts}

    @property
    def has_model(self) -> bool:
        """`fit` without labels leaves a record and no more."""
        return bool(self.split)

    @property
    def inputs(self) -> InputSettings:
        return typed(InputSettings, self.fields)

    @property
    def split_settings(self) -> SplitSettings:
        return typed(SplitSettings, self.fields, "split.")

    @property
    def architecture(self) -> Architecture:
        """A probe has the arrays of the network `linear`, and is exported as one."""
        return Architecture("linear") if self.is_probe else Architecture.of(self.fields)

    def with_fields(self, fields: Values) -> Self:
        return dataclasses.replace(self, fields={**self.fields, **fields})


def shared_record(read: Callable[[], Record | None]) -> Record | None:
    """The first process reads it, and every process gets it."""

    def read_content() -> Json | None:
        record = read()
        return record.content if record else None

    content = cluster.on_primary(read_content)
    return Record.parse(content, "the first process's record") if content else None
