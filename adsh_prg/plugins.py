"""A user's own code, named as `module:factory`."""

import ast
import contextlib
import functools
import hashlib
import importlib
import inspect
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from adsh_prg.errors import UserError

__all__ = ["trust"]

CODE_FIELDS = ("method", "model.name", "augment.views", "callback")
EVERYTHING = None  # as a name
_trusted: set[str | None] = set()


def trust(*names: str | None) -> None:
    """Lets stored runs import these, each a `module:factory`, for the rest of this process."""
    _trusted.update(names)


def trusted_among(stored: Mapping[str, Any]) -> list[str]:
    names = filter(is_plugin, map(stored.get, CODE_FIELDS))
    return [name for name in names if name and not _trusted.isdisjoint([name, EVERYTHING])]


def require_trusted(stored: Mapping[str, Any]) -> None:
    """For fields from a file, which anyone may have written. Importing a module runs it."""
    for field in CODE_FIELDS:
        name = stored.get(field)
        if is_plugin(name) and name not in trusted_among(stored):
            raise UserError(
                f"this run's {field} is {name!r}, and importing that runs its code. If you trust "
                f"the run, add --trust-code, or in Python call adsh_prg.plugins.trust({name!r})"
            )


def is_plugin(name: str | None) -> bool:
    return ":" in (name or "")


def load(field: str, name: str) -> Callable[..., Any]:
    module_name, _, attribute = name.partition(":")
    # An installed command, unlike `python`, does not look in the working folder.
    searched = [] if os.getcwd() in sys.path else [os.getcwd()]
    sys.path += searched
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise UserError(f"{field} {name!r}: cannot import it: {describe(error)}") from error
    finally:
        sys.path[:] = [folder for folder in sys.path if folder not in searched]
    if not callable(getattr(module, attribute, None)):
        raise UserError(f"{field} {name!r}: {module_name} has no function {attribute!r}")
    trust(name)  # It has been imported now.
    return getattr(module, attribute)


def taken_by(factory: Callable[..., Any], options: Iterable[str]) -> list[str]:
    """Those of the `options` that the factory has a parameter for."""
    parameters = inspect.signature(factory).parameters
    takes_any = any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values())
    return [option for option in options if takes_any or option in parameters]


def name_of(factory: Callable[..., Any]) -> str:
    """A partial's arguments count, so that a change to them shows as another run."""
    if isinstance(factory, functools.partial):
        return f"{name_of(factory.func)}{(*factory.args, factory.keywords)}"
    named = factory if hasattr(factory, "__qualname__") else type(factory)
    return f"{named.__module__}:{named.__qualname__}"


def finds(name: str, factory: Callable[..., Any]) -> bool:
    """Whether loading `name` gives this very factory."""
    module_name, _, attribute = name.partition(":")
    return getattr(sys.modules.get(module_name), attribute, None) is factory


@contextlib.contextmanager
def blaming(subject: str) -> Iterator[None]:
    """Reports a failure of a user's code in one line, with its place."""
    try:
        yield
    except Exception as error:
        raise UserError(f"{subject} failed with {describe(error)}") from error


def source_files(name: str, factory: Callable[..., Any]) -> list[Path]:
    """The module that defines the factory, and the one that `name` takes it from."""
    modules = dict.fromkeys([inspect.getmodule(factory), sys.modules.get(name.partition(":")[0])])
    paths = (Path(getattr(module, "__file__", None) or "") for module in modules)
    return [path for path in paths if path.is_file()]


def code_digest(files: list[Path]) -> str:
    """Comments, docstrings and formatting do not count."""
    code = (_bare(file.read_bytes()) for file in files if file.suffix == ".py")
    return hashlib.sha256("\n".join(code).encode()).hexdigest()


def _bare(source: bytes) -> str:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        documented = ast.Module | ast.ClassDef | ast.FunctionDef
        if isinstance(node, documented) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.unparse(tree)


def describe(error: BaseException) -> str:
    """The error's first line, and the last place in it that lies outside any library."""
    libraries = (sys.base_prefix + "/lib", sys.prefix + "/lib", str(Path(__file__).parent), "<")
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(libraries)]
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    first_line = str(error).partition("\n")[0]
    return f"{type(error).__name__}: {first_line}{place}"
