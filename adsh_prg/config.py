"""Loads a config by name or path, applies overrides, and converts it to and from JSON."""

import ast
import difflib
import json
import runpy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from adsh_prg.defaults import default_config
from adsh_prg.errors import UserError

_FREE_FORM = "method_options."
_MAY_BE_OPEN = ("steps", "model.name", "model.pretrained")  # besides the placeholders
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_TYPE_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


def bundled_configs() -> dict[str, Path]:
    package = Path(__file__).parent
    # A wheel carries the configs inside the package; a checkout has them beside it.
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {path.stem: path for path in sorted(folder.glob("[!_]*.py"))}


def load_config(name_or_path: str, overrides: Mapping[str, Any] | None = None) -> ConfigDict:
    """Runs a config file's `get_config()`. Overrides are keyed by dotted field name."""
    bundled = bundled_configs()
    path = bundled.get(name_or_path, Path(name_or_path))
    if not path.is_file():
        raise UserError(f"no config {name_or_path!r}: give a file or one of {', '.join(bundled)}")
    try:
        fields = flatten(ConfigDict(runpy.run_path(str(path))["get_config"]()).to_dict())
    except Exception as error:
        raise UserError(
            f"{path} must be Python with a working get_config(): {type(error).__name__}: {error}"
        ) from error
    return from_fields({**fields, **(overrides or {})})


def from_fields(fields: Mapping[str, Any]) -> ConfigDict:
    """The defaults with these dotted fields set. Text is parsed to the field's type."""
    config = default_config()
    defaults = flatten(config.to_dict())
    for name, value in fields.items():
        if name.startswith(_FREE_FORM):
            config.method_options[name.removeprefix(_FREE_FORM)] = _parse_free_form(value)
            continue
        if name not in defaults:
            close = difflib.get_close_matches(name, defaults, n=1)
            close += [known for known in defaults if known.endswith(f".{name}")]
            hint = f"; did you mean {close[-1]}?" if close else "; docs/config.md lists them"
            raise UserError(f"no config field {name!r}{hint}")
        section, _, field = name.rpartition(".")
        parent = config[section] if section else config
        is_open = value is None and (defaults[name] is None or name in _MAY_BE_OPEN)
        parent[field] = None if is_open else _convert(name, value, parent.get_type(field))
    return config


def updated(config: ConfigDict, overrides: Mapping[str, Any]) -> ConfigDict:
    return from_fields({**to_fields(config), **overrides})


def to_fields(config: ConfigDict) -> dict[str, Any]:
    """Dotted field names with the values that they have after a trip through JSON."""
    try:
        return flatten(json.loads(json.dumps(config.to_dict())))
    except TypeError as error:
        raise UserError(f"a config holds only numbers, text and lists: {error}") from error


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    fields = {}
    for key, value in tree.items():
        if isinstance(value, Mapping) and prefix != _FREE_FORM:
            fields.update(flatten(value, f"{prefix}{key}."))
        else:
            fields[prefix + key] = value
    return fields


def _convert(name: str, value: Any, kind: type) -> Any:
    try:
        if kind is tuple:
            if isinstance(value, str) and value.startswith(("('", '("', "['", '["')):
                value = ast.literal_eval(value)  # as ml_collections' own flags take it
            items = value if isinstance(value, list | tuple) else str(value).split(",")
            return tuple(str(item).strip() for item in items if item)
        if kind is bool:
            return _BOOLEANS[str(value).lower()]
        if kind is int and not str(value).isdecimal():
            if not float(value).is_integer():
                raise ValueError(value)
            return int(float(value))
        if value is None:
            raise TypeError(value)
        return kind(value)
    except (KeyError, ValueError, TypeError, SyntaxError):
        wanted = _TYPE_NAMES.get(kind, "a comma-separated list")
        raise UserError(f"{name} must be {wanted}, not {value!r}") from None


def _parse_free_form(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return json.loads({"True": "true", "False": "false"}.get(value, value))
    except ValueError:
        return value
