"""Finds a method's factory by name: a bundled one, or a user's `module:factory`."""

import hashlib
import importlib
import inspect
import os
import sys
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from adsh_prg.errors import UserError
from adsh_prg.methods.adsh import adsh
from adsh_prg.methods.combined import adsh_prg
from adsh_prg.methods.fixmatch import fixmatch, supervised
from adsh_prg.methods.interface import Info, Method
from adsh_prg.methods.prg import Tracker, prg, prg_last
from adsh_prg.methods.simpro import simpro

Factory = Callable[..., Method]

BUNDLED: dict[str, Factory] = {
    factory.__name__: factory
    for factory in (supervised, fixmatch, adsh, prg, prg_last, adsh_prg, simpro)
}


def find_factory(name: str) -> Factory:
    if name in BUNDLED:
        return BUNDLED[name]
    module_name, _, attribute = name.partition(":")
    if not (module_name and attribute):
        raise UserError(f"unknown method {name!r}: choose {', '.join(BUNDLED)} or module:factory")
    # An installed command, unlike `python`, does not look in the working folder.
    sys.path.append(os.getcwd())
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise UserError(f"method {name!r}: cannot import it: {_describe(error)}") from error
    finally:
        sys.path.pop(len(sys.path) - 1 - sys.path[::-1].index(os.getcwd()))
    if not callable(getattr(module, attribute, None)):
        raise UserError(f"method {name!r}: {module.__file__} has no function {attribute!r}")
    return getattr(module, attribute)


def make_method(
    name: str, info: Info, shared: Mapping[str, Any], own: Mapping[str, Any] | None = None
) -> Method:
    """Calls the factory with those `shared` options that it takes, and a user's with `own` too."""
    factory = find_factory(name)
    signature = inspect.signature(factory)
    taken = set(signature.parameters)
    if name in BUNDLED and "tracking" in taken:
        taken.update(inspect.signature(Tracker).parameters)
    options = {key: value for key, value in shared.items() if value is not None and key in taken}
    # In a sweep, the options of a user's method must not reach the bundled ones beside it.
    for key, value in (own or {}).items():
        if name not in BUNDLED or (name, key) == ("simpro", "strength"):
            options[key] = value
    try:
        signature.bind(info, **options)
    except TypeError as error:
        raise UserError(f"method_options do not fit {name}: {error}") from error
    method = factory(info, **options)
    if not isinstance(method, Method):
        raise UserError(f"method {name!r} returned {type(method).__name__}, not a Method")
    return method


def source_digest(name: str) -> str | None:
    """Identifies the code of a user's method: its module, and the one that defines the factory."""
    if name in BUNDLED:
        return None
    modules = [inspect.getmodule(find_factory(name)), sys.modules[name.partition(":")[0]]]
    files = [getattr(module, "__file__", None) for module in dict.fromkeys(modules)]
    return hashlib.sha256(b"".join(Path(file).read_bytes() for file in files if file)).hexdigest()


def _describe(error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = "" if frame.filename.startswith("<") else f" ({frame.filename}, line {frame.lineno})"
    return f"{type(error).__name__}: {error}{place}"
