"""What identifies a run, and what a second command on the same folder may change."""

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

from ml_collections import ConfigDict

from adsh_prg import plugins
from adsh_prg.config.field import Resume
from adsh_prg.config.fields import FIELDS
from adsh_prg.config.frozen_body import DIGEST
from adsh_prg.config.loading import OVERRIDDEN, flatten, from_fields, to_fields, updated
from adsh_prg.errors import Occupied, UserError
from adsh_prg.parallel import cluster
from adsh_prg.runs.folder import Json, RunFolder
from adsh_prg.runs.migrations import added_fields, first_source_digest

PRETRAINING_DIGEST = "pretraining"  # its key among the facts of a run with two stages
_DIGESTS = {
    "data": "the data's content (inputs, labels or class names)",
    "split": "the split",
}
_SOURCES = {  # by field: the key among the facts, and what a message calls it
    "method": ("method_source", "method"),
    "model.name": ("network_source", "network"),
    "augment.views": ("views_source", "views"),
}
_FACTS = ("automatic", "class_names", "input_shape", *_DIGESTS)


@dataclasses.dataclass(frozen=True)
class Record:
    """The content of `config.json`: every field, and under "run" the facts of this run."""

    config: ConfigDict
    facts: Json
    sources: Mapping[str, list[Path]] = dataclasses.field(default_factory=dict)  # by field

    @classmethod
    def new(cls, config: ConfigDict, facts: Json, sources: Mapping[str, list[Path]]) -> Self:
        digests = {
            key: plugins.code_digest(sources[field]) if field in sources else None
            for field, (key, _) in _SOURCES.items()
        }
        return cls(config, facts | digests, sources)

    @classmethod
    def read(cls, folder: RunFolder) -> Self | None:
        content = folder.read("config")
        return cls.parse(content, folder.path / "config.json") if content else None

    @classmethod
    def require(cls, folder: RunFolder) -> Self:
        return cls.parse(folder.require("config"), folder.path / "config.json")

    @classmethod
    def parse(cls, content: Json, origin: object, fallback: Json | None = None) -> Self:
        """What `content` lacks comes from the `fallback` record, or else from before its time."""
        try:
            facts = (fallback or {}).get("run", {}) | content["run"]
            if missing := [key for key in _FACTS if key not in facts]:
                raise UserError(f"it has no run.{missing[0]}")
            fields = _fields_in(fallback or {}) | _fields_in(content)
            added = added_fields(fields)
            config = from_fields(fields | added)
            for name, value in to_fields(config).items():
                if name in FIELDS:
                    FIELDS[name].check(name, value)
            return cls(config, facts | {"automatic": [*facts["automatic"], *added]})
        except (UserError, TypeError) as error:
            raise UserError(f"{origin} is damaged, or from a later release: {error}") from error

    @property
    def content(self) -> Json:
        return {**self.config.to_dict(), "run": self.facts}

    @property
    def has_model(self) -> bool:
        """`fit` without labels leaves a record and no more."""
        return bool(self.facts["split"])

    @property
    def is_probe(self) -> bool:
        """Its model was fitted directly, and is a file of arrays and no checkpoint."""
        return bool(self.facts.get("probe"))

    def with_facts(self, **facts: Any) -> Self:
        return dataclasses.replace(self, facts=self.facts | facts)

    @property
    def choices(self) -> dict[str, Any]:
        """What stays as it is when a later command leaves it open."""
        fields = to_fields(self.config)
        return {name: fields.get(name) for name in ("steps", *self.facts["automatic"])}

    def as_started(self, config: ConfigDict) -> ConfigDict:
        """`config` without the revisions that its file has had since this run started."""
        own = to_fields(self.config)
        known = {name.removesuffix(OVERRIDDEN) for name in self.config.revised}
        since = [name for name in config.revised if name in FIELDS and name not in known]
        return updated(config, {name: own[name] for name in (*since, "revised")})

    def differences(self, now: "Record") -> list[str]:
        """Those that affect the result."""
        old, new = to_fields(self.config), to_fields(now.config)
        found = [
            f"{name} was {old.get(name)!r} and is now {new.get(name)!r}"
            for name in sorted({*old, *new})
            if not _may_become(name, old.get(name), new.get(name))
        ]
        found += [
            f"{subject} has changed"
            for key, subject in _DIGESTS.items()
            if self.facts[key] != now.facts[key]
        ]
        if self.facts.get(DIGEST) != now.facts.get(DIGEST):
            found.append("the frozen weights have changed (finetune.weights)")
        return found + [
            f"the source of the {subject} has changed"
            for field, (key, subject) in _SOURCES.items()
            if self.facts.get(key)
            not in (now.facts.get(key), first_source_digest(now.sources.get(field, [])))
        ]

    def edits(self, other: "Record") -> str:
        """How `other` differs in what decides a prediction, or nothing."""
        old, new = to_fields(self.config), to_fields(other.config)
        changed = [
            name
            for name in FIELDS
            if not (FIELDS[name].after_training or _may_become(name, old[name], new[name]))
        ]
        changed += [f"run.{key}" for key in _FACTS[1:] if self.facts[key] != other.facts[key]]
        return ", ".join(changed)

    def require_same_run(self, now: "Record", place: object) -> None:
        if differences := self.differences(now):
            data_changed = self.facts["data"] != now.facts["data"]
            raise Occupied(
                f"{place} holds a different run: {'; '.join(differences)}. "
                "Undo that to continue it, or use another --workdir"
                + (", where init_from can start from its weights" if data_changed else "")
            )

    def require_same_fields(self, config: ConfigDict, place: object) -> None:
        """As far as `config` tells by itself: what it leaves open, and the data, may yet differ."""
        fields = to_fields(self.as_started(config))
        given = {
            name: FIELDS[name].settle(value) if name in FIELDS else value
            for name, value in fields.items()
            if value is not None
        }
        if config.init_from:  # The earlier run's framing may overrule it.
            given.pop("data.fit", None)
        own = {name: value for name, value in to_fields(self.config).items() if name in fields}
        self.require_same_run(dataclasses.replace(self, config=from_fields(own | given)), place)


def shared_record(read: Callable[[], Record | None]) -> Record | None:
    """The first process reads it, and every process gets it."""

    def read_content() -> Json | None:
        record = read()
        return record.content if record else None

    content = cluster.on_primary(read_content)
    return Record.parse(content, "the first process's record") if content else None


def _fields_in(content: Json) -> Json:
    return flatten({k: v for k, v in content.items() if k not in ("format_version", "run")})


def _may_become(name: str, old: Any, new: Any) -> bool:
    if name not in FIELDS:  # an option of the method
        return old == new
    field = FIELDS[name]
    if field.resume is Resume.FREE or (old is None and field.automatic):
        return True
    if field.resume is Resume.MAY_GROW:
        return new >= old
    return old == new or (old is not None and field.settle(old) == new)
