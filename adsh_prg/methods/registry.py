"""Finds a method's factory by name: a bundled one, or a user's `module:factory`."""

import inspect
from collections.abc import Callable
from typing import Any

from adsh_prg import plugins
from adsh_prg.errors import UserError
from adsh_prg.methods.abc import abc
from adsh_prg.methods.acr import acr
from adsh_prg.methods.adsh import adsh
from adsh_prg.methods.cadr import cadr
from adsh_prg.methods.cdmad import cdmad
from adsh_prg.methods.combined import adsh_prg
from adsh_prg.methods.debiaspl import debiaspl
from adsh_prg.methods.finessl import finessl
from adsh_prg.methods.fixmatch import fixmatch, supervised
from adsh_prg.methods.flexmatch import flexmatch
from adsh_prg.methods.freematch import freematch
from adsh_prg.methods.interface import Info, Method
from adsh_prg.methods.prg import prg, prg_last
from adsh_prg.methods.simpro import simpro
from adsh_prg.methods.softmatch import softmatch

Factory = Callable[..., Method]

BUNDLED: dict[str, Factory] = {
    factory.__name__: factory
    for factory in (
        *(supervised, fixmatch, adsh, prg, prg_last, adsh_prg, simpro),
        *(flexmatch, freematch, softmatch, debiaspl, abc, acr, cdmad, cadr, finessl),
    )
}
# The values of a run's fields that a method's paper has, where those are not FixMatch's.
OWN_FIELDS: dict[str, dict[str, float]] = {"finessl": {"threshold": 0.7, "unlabeled_weight": 3.0}}


def make(name: str, info: Info, **options: Any) -> Method:
    """The bundled method, or the `module:factory`, of that name, with its own options."""
    factory = find_factory(name)
    try:
        inspect.signature(factory).bind(info, **options)
    except TypeError as error:
        raise UserError(f"the options do not fit method {name!r}: {error}") from error
    return factory(info, **options)


def find_factory(name: str) -> Factory:
    if plugins.is_plugin(name):
        return plugins.load("method", name)
    if name not in BUNDLED:
        raise UserError(f"unknown method {name!r}: choose {', '.join(BUNDLED)} or module:factory")
    return BUNDLED[name]


def dummy_method(name: str) -> Method | None:
    """A bundled method, made only to see which parts it has. A user's may need the real `Info`."""
    return BUNDLED[name](Info(2, 2, (1, 1), 1, 1, 1)) if name in BUNDLED else None
