"""The fields that a run takes over from the one in `init_from`."""

from collections.abc import Collection

from ml_collections import ConfigDict

from adsh_prg import plugins
from adsh_prg.config.loading import default_config, to_fields, updated
from adsh_prg.progress import logger
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.record import Record, shared_record
from adsh_prg.schema import Values

# How their names start.
_INHERITED = (
    *("model.", "finetune.", "encoder."),
    *("data.height", "data.width", "data.channels", "data.fit", "data.default_side"),
)
_OF_ONE_START = ("finetune.head_start", "finetune.weights")
# These shape no array, so a config's own value stays.
_OF_TRAINING = (
    *("model.bn_momentum", "model.head_init"),
    *("finetune.body_rate", "finetune.frozen_stages", "finetune.statistics"),
)


def with_inherited_fields(config: ConfigDict, typed: Collection[str] | None) -> ConfigDict:
    """The network and the size of its inputs, unless they were `typed`.

    With None for `typed`, that is every field which differs from its default.
    """
    own, defaults = to_fields(config), to_fields(default_config())
    set_by_config = {name for name, x in own.items() if x not in (None, defaults.get(name))}
    typed = set_by_config if typed is None else typed
    kept = {*typed, *_OF_ONE_START, *set_by_config.intersection(_OF_TRAINING)}
    inherited = {"pretrain.steps": 0}  # It would undo what that run has learnt.
    origin = shared_record(lambda: Record.read(RunFolder(config.init_from)))
    if origin and _can_inherit(own, origin):
        inherited |= {name: x for name, x in origin.fields.items() if name.startswith(_INHERITED)}
    inherited = {name: value for name, value in inherited.items() if name not in kept}
    plugins.require_trusted({name: x for name, x in inherited.items() if x != own.get(name)})
    if changes := [f"{k}={x}" for k, x in inherited.items() if own.get(k) not in (None, x)]:
        logger.info(f"For init_from, this run has {', '.join(changes)}.")
    return updated(config, inherited)


def _can_inherit(own: Values, origin: Record) -> bool:
    """Not from a model on an encoder's features, nor where the config is for another kind."""
    if origin.kind != "network" or bool(origin.encoder) != bool(own["encoder.name"]):
        return False
    return not own["finetune.adapter"] or bool(origin.fields["finetune.adapter"])
