"""The fields that a run takes over from the one in `init_from`."""

from collections.abc import Collection

from ml_collections import ConfigDict

from adsh_prg import plugins
from adsh_prg.config.loading import default_config, to_fields, updated
from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.record import Record, shared_record

# How their names start.
_INHERITED = (
    *("model.", "finetune.", "encoder."),
    *("data.height", "data.width", "data.channels", "data.fit", "data.default_side"),
)
_OF_ONE_START = ("finetune.head_start", "finetune.weights")


def with_inherited_fields(config: ConfigDict, typed: Collection[str] | None) -> ConfigDict:
    """The network and the size of its inputs, unless they were `typed`.

    With None for `typed`, that is every field which differs from its default.
    """
    own = to_fields(config)
    if typed is None:
        defaults = to_fields(default_config())
        typed = [name for name, x in own.items() if x not in (None, defaults.get(name))]
    inherited = {"pretrain.steps": 0}  # It would undo what that run has learnt.
    origin = shared_record(lambda: Record.read(RunFolder(config.init_from)))
    # From a model on an encoder's features, a network on images takes only the head's start.
    if origin and origin.kind == "network" and (config.encoder.name or not origin.encoder):
        inherited |= {
            name: value
            for name, value in origin.fields.items()
            if name.startswith(_INHERITED) and name not in _OF_ONE_START
        }
    inherited = {name: value for name, value in inherited.items() if name not in typed}
    plugins.require_trusted({name: x for name, x in inherited.items() if x != own.get(name)})
    return updated(config, inherited)
