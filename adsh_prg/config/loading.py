"""Loads a config by name or path, applies overrides, and converts it to and from plain fields."""

import copy
import difflib
import json
import runpy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict
from ml_collections.config_dict import placeholder

from adsh_prg.config.fields import FIELDS
from adsh_prg.errors import UserError
from adsh_prg.schema import OPTIONS, flatten

_OF_PROJECTS = ("graph.", "folds", "encoder.class_names")  # how their names start


def bundled_configs() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    # A wheel carries the configs inside the package; a checkout has them beside it.
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {path.stem: path for path in sorted(folder.glob("[!_]*.py"))}


def default_config() -> ConfigDict:
    """Every field at its default. One that is None is chosen when a run starts, and then kept."""
    return updated(ConfigDict(), {})


def load_config(name_or_path: str, overrides: Mapping[str, Any] | None = None) -> ConfigDict:
    """Runs a config file's `get_config()`. Overrides are keyed by dotted field name."""
    bundled = bundled_configs()
    path = bundled.get(name_or_path, Path(name_or_path))
    if not path.is_file():
        raise UserError(f"no config {name_or_path!r}: give a file or one of {', '.join(bundled)}")
    try:
        given = runpy.run_path(str(path))["get_config"]()
        config = given if type(given) is ConfigDict else ConfigDict(given)
    except Exception as error:
        raise UserError(
            f"{path} must be Python with a working get_config(): {type(error).__name__}: {error}"
        ) from error
    config = updated(config, overrides or {})
    given = flatten(config.to_dict())
    retyped = {name: x for name, x in to_fields(config).items() if type(x) is not type(given[name])}
    return updated(config, retyped)


def updated(config: ConfigDict, overrides: Mapping[str, Any]) -> ConfigDict:
    """A copy with every field. Those that refer to an overridden one follow it."""
    config = copy.deepcopy(config).unlock()
    if "method_options" not in config:
        config.method_options = ConfigDict()
    for name, field in FIELDS.items():
        section, key = _place(config, name)
        if key not in section:
            section[key] = placeholder(field.kind) if field.is_open else field.default
    with config.ignore_type():
        for name, value in overrides.items():
            parsed = _parse(name, value)
            section, key = _place(config, name)
            section[key] = None  # or the new value would be cast to the old one's type
            section[key] = parsed
    return config


def from_fields(fields: Mapping[str, Any]) -> ConfigDict:
    return updated(ConfigDict(), fields)


def to_fields(config: ConfigDict) -> dict[str, Any]:
    """The values by dotted name, each in its field's type."""
    return {name: _parse(name, value) for name, value in flatten(config.to_dict()).items()}


def settled(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The same fields, with paths that no longer depend on the working folder."""
    return {
        name: FIELDS[name].settle(value) if name in FIELDS and value is not None else value
        for name, value in fields.items()
    }


def _place(config: ConfigDict, name: str) -> tuple[ConfigDict, str]:
    section, _, key = name.partition(".")
    if not key:
        return config, name
    if section not in config:
        config[section] = ConfigDict()
    if not isinstance(config[section], ConfigDict):
        raise UserError(f"{section} is a section of the config, with fields such as {name}")
    return config[section], key


def _parse(name: str, value: Any) -> Any:
    if name.startswith(OPTIONS):
        return _parse_option(name, value)
    if name.startswith(_OF_PROJECTS):
        raise UserError(f"{name} applies to adsh-prg fit, and a network has no such field")
    if name not in FIELDS:
        close = difflib.get_close_matches(name, FIELDS, n=1)
        close += [known for known in FIELDS if known.endswith(f".{name}")]
        hint = f"; did you mean {close[-1]}?" if close else "; docs/config.md lists them"
        raise UserError(f"no config field {name!r}{hint}")
    return FIELDS[name].parse(name, value)


def _parse_option(name: str, value: Any) -> Any:
    """As it will be after a trip through config.json."""
    if isinstance(value, str):
        try:
            return json.loads({"True": "true", "False": "false"}.get(value, value))
        except ValueError:
            return value
    try:
        return json.loads(json.dumps(value, default=lambda array: array.tolist()))
    except (TypeError, AttributeError) as error:
        raise UserError(f"{name} may hold only numbers, text and lists: {error}") from error
