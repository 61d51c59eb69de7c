"""Which fields can affect a run, so that a sweep trains none twice."""

from typing import Any

from ml_collections import ConfigDict

from adsh_prg.config.loading import to_fields
from adsh_prg.config.method_options import OPTION_FIELDS
from adsh_prg.methods.registry import dummy_method
from adsh_prg.methods.settings import MethodSettings
from adsh_prg.schema import OPTIONS

_FOR_THE_POOL = (
    *("unlabeled_weight", "pool_sampling", "forward", "augment.operations", "augment.crop"),
    *("augment.num_operations", "augment.policy", "augment.cutout", "augment.dropout"),
)


def fields_in_effect(config: ConfigDict) -> dict[str, Any]:
    """A user's method is taken to use all but the options that it does not get."""
    idle = [OPTIONS, *OPTION_FIELDS.values()]  # how their names start
    if config.pretrain.steps == 0:
        idle.append("pretrain.")
    if method := dummy_method(config.method):
        if method.refresh is None:
            idle.append("refresh.")
        if method.corrects_prior:
            idle.append("prior_correction")
        if not method.uses_pool:
            idle += _FOR_THE_POOL
    fields = {k: v for k, v in to_fields(config).items() if not k.startswith(tuple(idle))}
    return {**fields, OPTIONS: sorted(MethodSettings.of(to_fields(config)).options.items())}
