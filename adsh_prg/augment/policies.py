"""The operations that a strong view draws from, and their amounts."""

from typing import NamedTuple


class Operation(NamedTuple):
    name: str
    low: float = 0
    high: float = 0
    ends_only: bool = False  # The amount is `low` or `high`, and nothing between.


_ENHANCEMENTS = ("brightness", "color", "contrast", "sharpness")
_FIXMATCH = (
    *map(Operation, ("identity", "autocontrast", "equalize")),
    *(Operation(name, 0.05, 0.95) for name in _ENHANCEMENTS),
    Operation("posterize", 4, 7.999),
    Operation("solarize", 0, 256),
    Operation("rotate", -30, 30),
    *(Operation(name, -0.3, 0.3) for name in ("shear_x", "shear_y", "translate_x", "translate_y")),
)
# RandAugment at magnitude 4 of 30. Lengths are shares of the side, which was 32 pixels.
_ADSH = (
    *map(Operation, ("autocontrast", "equalize", "invert")),
    *(Operation(name, 0.34, 0.34) for name in _ENHANCEMENTS),
    Operation("posterize", 1, 1),
    Operation("solarize", 512 / 15, 512 / 15),
    Operation("solarize_add", 14, 14),
    Operation("small_cutout", 0, 1),  # Its amount is its place.
    Operation("rotate", -4, 4, True),
    *(Operation(name, -0.04, 0.04, True) for name in ("shear_x", "shear_y")),
    *(Operation(name, -5 / 12, 5 / 12, True) for name in ("translate_x", "translate_y")),
)
POLICIES = {
    policy: {operation.name: operation for operation in operations}
    for policy, operations in (("fixmatch", _FIXMATCH), ("adsh", _ADSH))
}
