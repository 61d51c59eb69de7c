"""Checks the options of a config's method, and names those that have no effect."""

import inspect
from collections.abc import Iterable

from ml_collections import ConfigDict

from adsh_prg.config.fields import FIELDS
from adsh_prg.config.loading import to_fields
from adsh_prg.methods.registry import BUNDLED, Factory
from adsh_prg.methods.settings import MethodSettings, option_of
from adsh_prg.progress import logger
from adsh_prg.schema import OPTIONS, Values

# The options of bundled methods that have a field of their own.
OPTION_FIELDS = {option: name for name in FIELDS if (option := option_of(name))}


def check_method_options(fields: Values) -> None:
    """A bundled method's option has the rule of its field, also under `method_options`."""
    settings = MethodSettings.of(fields)
    if settings.factory in BUNDLED.values():
        for option in OPTION_FIELDS.keys() & settings.from_method_options & settings.options.keys():
            FIELDS[OPTION_FIELDS[option]].read(OPTIONS + option, settings.options[option])


def warn_of_unused(configs: Iterable[ConfigDict], own: Factory | None = None) -> None:
    """Names the options that no method of a run or a sweep takes. `own` replaces the method."""
    given, taken, passed_over = set[str](), set[str](), set[str]()
    for config in configs:
        fields = to_fields(config)
        settings = MethodSettings.of(fields, own)
        given.update(settings.from_method_options)
        taken.update(settings.options)
        left_alone = inspect.signature(settings.factory).parameters.keys() - settings.options
        passed_over.update(
            f"{name} is for the bundled methods, so {config.method} keeps its own {option}; "
            f"set {OPTIONS}{option} to change that"
            for option, name in OPTION_FIELDS.items()
            if option in left_alone and fields[name] not in (None, FIELDS[name].default)
        )
    for option in sorted(given - taken):
        logger.warning(f"{OPTIONS}{option} is ignored: no method here has such an option")
    for message in sorted(passed_over):
        logger.warning(message)
