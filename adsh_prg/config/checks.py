"""Rejects a config that cannot run, before any work starts."""

from ml_collections import ConfigDict

from adsh_prg import plugins
from adsh_prg.augment.policies import POLICIES
from adsh_prg.config.fields import FIELDS, MAX_BATCH
from adsh_prg.config.loading import to_fields
from adsh_prg.data.labels.class_list import check_classes
from adsh_prg.data.settings import read_conditions, read_renames
from adsh_prg.errors import UserError


def check_config(config: ConfigDict, finds_method: bool = True) -> None:
    """Each field by its own rule, and those that must fit each other."""
    fields = to_fields(config)
    for name, field in FIELDS.items():
        field.check(name, fields[name])
    if fields["batch_size"] * fields["unlabeled_ratio"] > MAX_BATCH:
        raise UserError(f"batch_size × unlabeled_ratio must be at most {MAX_BATCH:,}")
    check_depth(fields["model.name"], fields["model.depth"])
    if fields["split.protocol"] == "given" and fields["split.pool_shape"] not in (None, "all"):
        raise UserError("split.pool_shape needs a split.protocol other than 'given'")
    if fields["augment.views"] == "neighbors" and not fields["graph.neighbors"]:
        raise UserError("augment.views=neighbors needs graph.neighbors above 0")
    if fields["refit"] and (fields["graph.neighbors"] or fields["folds"]):
        raise UserError("refit does not go with graph.neighbors or folds; set refit=false")
    if fields["pretrain.share"] and fields["pretrain.steps"] is not None:
        raise UserError(
            "pretrain.share divides minutes where pretrain.steps is automatic, as in "
            "--config=folder; set only one of the two"
        )
    check_classes(fields["data.classes"], fields["data.descriptions"])
    read_conditions(fields["data.where"])
    read_renames(fields["data.rename"])

    policy = POLICIES[fields["augment.policy"]]
    for operation in fields["augment.operations"]:
        if operation not in policy:
            raise UserError(f"augment.operations: {operation!r} is none of {', '.join(policy)}")

    # This imports JAX, so the quick checks come first.
    from adsh_prg.config.adapter_checks import check_adapter, check_head
    from adsh_prg.config.callback import find_callback
    from adsh_prg.methods.registry import find_factory

    check_adapter(fields)
    check_head(fields)
    if finds_method:
        find_factory(fields["method"])
    for name in ("model.name", "augment.views"):
        if plugins.is_plugin(fields[name]):
            plugins.load(name, fields[name])
    if fields["callback"]:
        find_callback(fields["callback"])


def check_depth(network: str | None, depth: int | None) -> None:
    if network == "wide_resnet" and depth is not None and (depth < 10 or depth % 6 != 4):
        raise UserError(f"model.depth of a wide_resnet must be 10, 16, 22, 28, ..., not {depth}")
    if network == "resnet" and depth not in (None, 18, 34, 50):
        raise UserError(f"model.depth of a resnet must be 18, 34 or 50, not {depth}")
