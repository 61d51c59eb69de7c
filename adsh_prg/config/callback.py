"""The factory that the field `callback` names."""

import inspect
from collections.abc import Callable
from typing import Any

from adsh_prg import plugins
from adsh_prg.errors import UserError

OPTIONS = ("folder", "run_id")  # A factory gets those that it has a parameter for.


def find_callback(name: str) -> Callable[..., Any]:
    """Refuses a factory that cannot be called, without calling it."""
    factory = plugins.load("callback", name)
    try:
        inspect.signature(factory).bind({}, **dict.fromkeys(plugins.taken_by(factory, OPTIONS)))
    except (TypeError, ValueError) as error:
        raise UserError(
            f"callback {name!r} must take the config, and may take {' and '.join(OPTIONS)}: {error}"
        ) from error
    return factory
