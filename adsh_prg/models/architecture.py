"""All that decides a network's layers, so that a stored run can build them again."""

import dataclasses
from typing import Any, Self

import flax.linen as nn
import jax.numpy as jnp

from adsh_prg import plugins
from adsh_prg.errors import UserError
from adsh_prg.models.adapters import Adapter
from adsh_prg.models.backbones import NETWORKS
from adsh_prg.schema import Values


@dataclasses.dataclass(frozen=True)
class Architecture:
    name: str  # of a bundled network, or module:factory
    depth: int = 1
    width: int = 1
    head: str = "linear"
    is_pretrained: bool = False  # The other attributes count only if it is.
    input_size: int = 0
    frozen_stages: int = 0
    statistics: str = "fixed"
    adapter: Adapter | None = None

    @classmethod
    def of(cls, fields: Values) -> Self:
        """From a run's fields `model.*` and `finetune.*`."""
        adapter = None
        if kind := fields["finetune.adapter"]:
            sizes = (fields[f"finetune.{name}"] for name in ("rank", "scale", "blocks"))
            adapter = Adapter(kind, *sizes)
        return cls(
            name=fields["model.name"],
            depth=fields["model.depth"],
            width=fields["model.width"],
            head=fields["model.head"],
            is_pretrained=bool(fields["model.pretrained"]),
            input_size=fields["finetune.input_size"],
            frozen_stages=fields["finetune.frozen_stages"],
            statistics=fields["finetune.statistics"],
            adapter=adapter,
        )

    def module(self, num_classes: int, dtype: str, axis_name: str | None = None) -> nn.Module:
        options: dict[str, Any] = {"dtype": jnp.dtype(dtype), "axis_name": axis_name}
        if plugins.is_plugin(self.name):
            return self._own_module(num_classes, options)
        options |= {"depth": self.depth, "width": self.width, "cosine_head": self.head == "cosine"}
        if self.is_pretrained:
            options |= {"input_size": self.input_size, "frozen_stages": self.frozen_stages}
        if self.adapter:
            options |= {
                "adapter": self.adapter,
                "frozen_stages": 0,
            }  # They would stop its gradient.
        if self.is_pretrained and self.name == "resnet":
            options["fixed_statistics"] = self.statistics == "fixed"
        return NETWORKS[self.name](num_classes, **options)

    def _own_module(self, num_classes: int, options: Values) -> nn.Module:
        factory = plugins.load("model.name", self.name)
        taken = {name: options[name] for name in plugins.taken_by(factory, options)}
        with plugins.blaming(f"model.name {self.name!r}"):
            module = factory(num_classes=num_classes, **taken)
        if not isinstance(module, nn.Module):
            raise UserError(f"model.name {self.name!r} must return a Linen module: {module!r:.40}")
        return module
