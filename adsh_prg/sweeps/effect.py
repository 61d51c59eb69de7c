"""Which fields can affect a run, so that a sweep trains none twice."""

from typing import Any

from ml_collections import ConfigDict

from adsh_prg.config.loading import OPTIONS, to_fields
from adsh_prg.config.method_options import OPTION_FIELDS, options_for
from adsh_prg.methods.registry import dummy_method, find_factory

_FOR_THE_POOL = (
    *("unlabeled_weight", "pool_sampling", "forward", "augment.operations", "augment.crop"),
    *("augment.num_operations", "augment.policy", "augment.cutout", "augment.dropout"),
)


def fields_in_effect(config: ConfigDict) -> dict[str, Any]:
    """A user's method is taken to use all but the options that it does not get."""
    factory = find_factory(config.method)
    idle = [OPTIONS, "revised", *OPTION_FIELDS.values()]  # how their names start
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
    return {**fields, OPTIONS: sorted(options_for(config, factory).items())}
