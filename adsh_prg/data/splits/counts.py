"""Images per class under each protocol, from the head class to the tail."""

import bisect

import numpy as np

from adsh_prg.errors import UserError

# A power that is whole on paper may land a hair to either side of it.
_ROUNDING_GUARD = 1e-9
_BUDGET_BASES = range(1, 100_000)


def cadr(num_classes: int, gamma: float) -> np.ndarray:
    """ceil(γ^(1 − c / (K − 1)))."""
    return ceil_decay(num_classes, gamma, gamma)


def ceil_decay(num_classes: int, head: float, gamma: float) -> np.ndarray:
    """ceil(head · γ^(−c / (K − 1)))."""
    return np.ceil(_decay(num_classes, head, gamma) - _ROUNDING_GUARD).astype(int)


def long_tail(num_classes: int, head: float, gamma: float) -> np.ndarray:
    """floor(head · γ^(−c / (K − 1)))."""
    return np.floor(_decay(num_classes, head, gamma) + _ROUNDING_GUARD).astype(int)


def budget(num_classes: int, head: int, total: int) -> np.ndarray:
    """max(1, floor(head · g^(−c / K))) for the g that comes nearest `total`, then made exact."""
    least, most = head + num_classes - 1, head * num_classes
    if not least <= total <= most:
        raise UserError(
            f"split.budget is {total}, but {num_classes} classes with split.head_labels={head} "
            f"hold {least} to {most} labels"
        )

    def counts_for(base: int) -> np.ndarray:
        exact = head * float(base) ** (-np.arange(num_classes) / num_classes)
        return np.maximum(1, np.floor(exact + _ROUNDING_GUARD).astype(int))

    def first_within(limit: int) -> int:
        found = bisect.bisect_left(_BUDGET_BASES, -limit, key=lambda base: -counts_for(base).sum())
        return _BUDGET_BASES[min(found, len(_BUDGET_BASES) - 1)]

    # Totals fall as g grows, so the nearest is the first within the budget or the one before it.
    under = first_within(total)
    over = first_within(counts_for(max(1, under - 1)).sum())
    counts = min(counts_for(over), counts_for(under), key=lambda counts: abs(counts.sum() - total))

    while difference := total - counts.sum():
        adjustable = [c for c in range(1, num_classes) if difference > 0 or counts[c] > 1]
        counts[adjustable[: abs(difference)]] += np.sign(difference)
    return counts


def _decay(num_classes: int, head: float, gamma: float) -> np.ndarray:
    return head * float(gamma) ** (-np.arange(num_classes) / (num_classes - 1))
