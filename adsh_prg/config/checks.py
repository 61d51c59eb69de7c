"""Rejects a config that cannot run, before any work starts."""

from ml_collections import ConfigDict

from adsh_prg import plugins
from adsh_prg.augment.policies import POLICIES
from adsh_prg.config.fields import FIELDS, MAX_BATCH
from adsh_prg.config.loading import to_fields
from adsh_prg.data.splits.protocols import SplitSettings
from adsh_prg.errors import UserError
from adsh_prg.features.settings import InputSettings
from adsh_prg.schema import typed


def check_config(config: ConfigDict, finds_method: bool = True) -> None:
    """Each field by its own rule, and those that must fit each other."""
    fields = to_fields(config)
    for name, field in FIELDS.items():
        field.check(name, fields[name])
    if fields["batch_size"] * fields["unlabeled_ratio"] > MAX_BATCH:
        raise UserError(f"batch_size × unlabeled_ratio must be at most {MAX_BATCH:,}")
    check_depth(fields["model.name"], fields["model.depth"])
    typed(InputSettings, fields)
    typed(SplitSettings, fields, "split.")

    policy = POLICIES[fields["augment.policy"]]
    for operation in fields["augment.operations"]:
        if operation not in policy:
            raise UserError(f"augment.operations: {operation!r} is none of {', '.join(policy)}")

    # This imports JAX, so the quick checks come first.
    from adsh_prg.config.adapter_checks import check_adapter, check_head
    from adsh_prg.config.callback import find_callback
    from adsh_prg.config.method_options import check_method_options

    check_adapter(fields)
    check_head(fields)
    if finds_method:
        check_method_options(fields)
    for name in ("model.name", "augment.views"):
        if plugins.is_plugin(fields[name]):
            plugins.load(name, fields[name])
    if fields["callback"]:
        find_callback(fields["callback"])


def check_new_run(config: ConfigDict) -> None:
    """What a stored run's config need not keep to, since it holds the chosen values too."""
    if config.pretrain.share and config.pretrain.steps is not None:
        raise UserError(
            "pretrain.share divides minutes where pretrain.steps is automatic, as in "
            "--config=folder; set only one of the two"
        )


def check_depth(network: str | None, depth: int | None) -> None:
    if network == "wide_resnet" and depth is not None and (depth < 10 or depth % 6 != 4):
        raise UserError(f"model.depth of a wide_resnet must be 10, 16, 22, 28, ..., not {depth}")
    if network == "resnet" and depth not in (None, 18, 34, 50):
        raise UserError(f"model.depth of a resnet must be 18, 34 or 50, not {depth}")
