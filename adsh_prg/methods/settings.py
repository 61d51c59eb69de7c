"""A run's method as its fields give it: which one, and which values reach its factory."""

import dataclasses
import inspect
from typing import Any, Self

from adsh_prg import plugins
from adsh_prg.methods.interface import Info, Method
from adsh_prg.methods.prior import with_prior_correction
from adsh_prg.methods.registry import BUNDLED, Factory, find_factory
from adsh_prg.schema import OPTIONS, Values


def option_of(field: str) -> str | None:
    """The option of the bundled methods that this field sets, if it sets one."""
    is_option = field in ("threshold", "fade") or field.startswith(("prg.", "simpro."))
    return field.rpartition(".")[2] if is_option else None


@dataclasses.dataclass(frozen=True)
class MethodSettings:
    name: str
    factory: Factory
    prior_correction: bool
    from_fields: Values  # by option: those that have a field of their own
    from_method_options: Values

    @classmethod
    def of(cls, fields: Values, factory: Factory | None = None) -> Self:
        """A given `factory` is used in place of the one that `method` names."""
        return cls(
            fields["method"],
            factory or find_factory(fields["method"]),
            fields["prior_correction"],
            {option: x for name, x in fields.items() if (option := option_of(name))},
            {
                name.removeprefix(OPTIONS): x
                for name, x in fields.items()
                if name.startswith(OPTIONS)
            },
        )

    @property
    def options(self) -> dict[str, Any]:
        """`method_options` have the last word. A user's factory keeps its own defaults, but τ."""
        parameters = inspect.signature(self.factory).parameters
        is_bundled, options = self.factory in BUNDLED.values(), {}
        for option, value in self.from_fields.items():
            if option not in parameters or value is None:
                continue
            is_required = parameters[option].default is inspect.Parameter.empty
            if is_bundled or is_required or option == "threshold":
                options[option] = value
        taken = plugins.taken_by(self.factory, self.from_method_options)
        return options | {option: self.from_method_options[option] for option in taken}

    def plain(self, info: Info) -> Method:
        """The method as its factory makes it."""
        options = self.options
        with plugins.blaming(f"method {self.name!r}, with the options {options},"):
            return self.factory(info, **options)

    def corrected(self, method: Method, info: Info) -> Method:
        return with_prior_correction(method, info) if self.prior_correction else method
