"""What a second command on a run's folder continues, and what it may change."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from adsh_prg import plugins
from adsh_prg.config.fields import FIELDS
from adsh_prg.config.loading import from_fields, settled, to_fields
from adsh_prg.errors import Occupied, UserError
from adsh_prg.runs import formats
from adsh_prg.runs.record import Record
from adsh_prg.schema import Resume, Values
from adsh_prg.training.assembly.experiment import SOURCE_FACTS

_SOURCE_NOUNS = {"method": "method", "model.name": "network", "augment.views": "views"}


def continued(
    record: Record, config: ConfigDict, typed: Collection[str] | None, place: object
) -> ConfigDict:
    """The config with which a run goes on: its own, with those fields that were `typed` now.

    With None for `typed`, that is every field of `config`. It refuses one that must not change.
    """
    if record.kind != "network":
        raise Occupied(
            f"{place} holds a project, which fit continues; to train from its model, give it as "
            "init_from, and use another --workdir"
        )
    own, asked = _fields_of(record, place), settled(to_fields(config))
    names = asked if typed is None else typed
    fields = own | {name: asked[name] for name in names if asked[name] is not None}
    _refuse(_changed_fields(own, fields), place)
    plugins.require_trusted({name: x for name, x in fields.items() if x != asked.get(name)})
    return from_fields(fields)


def passed_over(config: ConfigDict, own: ConfigDict) -> list[str]:
    """The fields that decide the weights, and in which a run keeps another value than `config`."""
    asked, kept = settled(to_fields(config)), to_fields(own)
    return [
        name
        for name, value in asked.items()
        if value is not None and value != kept.get(name) and _resume_rule(name) is not Resume.FREE
    ]


def require_same_run(
    earlier: Record, now: Record, place: object, own_code: Mapping[str, list[Path]] | None = None
) -> None:
    """Compares the fields, the data and a user's code, whose files are in `own_code` by field."""
    if earlier.kind != now.kind:
        raise Occupied(f"{place} holds a project, which fit continues; use another --workdir")
    found = _changed_fields(_fields_of(earlier, place), _fields_of(now, place))
    advice = ""
    if earlier.data != now.data:
        found.append(
            "the data's content (inputs, labels or class names) has changed, or is read "
            "differently now"
        )
        advice = ", where init_from can start from its weights"
    if earlier.split != now.split:
        found.append("the split has changed")
    if earlier.frozen_weights != now.frozen_weights:
        found.append("the frozen weights have changed (finetune.weights)")
    for field, fact in SOURCE_FACTS.items():
        recorded, files = getattr(earlier, fact), (own_code or {}).get(field, [])
        if recorded != getattr(now, fact) and not formats.is_digest_of(recorded, files):
            found.append(f"the source of the {_SOURCE_NOUNS[field]} has changed")
    _refuse(found, place, advice)


def _fields_of(record: Record, place: object) -> dict[str, Any]:
    try:
        return settled(to_fields(from_fields(record.fields)))
    except UserError as error:
        raise UserError(f"{place} is damaged, or from a later release: {error}") from error


def _changed_fields(old: Values, new: Values) -> list[str]:
    return [
        f"{name} was {old.get(name)!r} and is now {new.get(name)!r}"
        for name in sorted({*old, *new})
        if not _may_become(name, old.get(name), new.get(name))
    ]


def _may_become(name: str, old: Any, new: Any) -> bool:
    match _resume_rule(name):
        case Resume.FREE:
            return True
        case Resume.MAY_GROW:
            return new >= old
    return old == new


def _resume_rule(name: str) -> Resume:
    return FIELDS[name].resume if name in FIELDS else Resume.SAME  # The others are the method's.


def _refuse(differences: list[str], place: object, advice: str = "") -> None:
    if differences:
        raise Occupied(
            f"{place} holds a different run: {'; '.join(differences)}. "
            f"Undo that to continue it, or use another --workdir{advice}"
        )
