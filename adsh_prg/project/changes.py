"""Says how the photos and labels of a round differ from those of the model before it."""

from adsh_prg.runs.folder import RunFolder
from adsh_prg.runs.summary import Summary

_MOST_NAMED = 10


def describe_changes(earlier_run: RunFolder, run: RunFolder) -> str:
    """A sentence, or nothing where no count has changed."""
    earlier, now = Summary.read(earlier_run), Summary.read(run)
    if earlier is None or now is None:
        return ""
    earlier_pool, pool = (len(folder.require("split")["pool"]) for folder in (earlier_run, run))
    before, after = (
        dict(zip(summary.class_names, summary.labeled_counts, strict=True))
        for summary in (earlier, now)
    )
    changes = [
        f"labels of {name} {before.get(name, 0):,} → {after.get(name, 0):,}"
        for name in sorted({*before, *after})
        if before.get(name, 0) != after.get(name, 0)
    ]
    if len(changes) > _MOST_NAMED:
        totals = f"{sum(before.values()):,} → {sum(after.values()):,}"
        changes = [f"labels {totals}, in {len(changes):,} classes"]
    if earlier_pool != pool:
        changes.append(f"pool {earlier_pool:,} → {pool:,}")
    if _test_count(earlier) != _test_count(now):
        changes.append(f"test examples {_test_count(earlier):,} → {_test_count(now):,}")
    return f"Since the last model: {'; '.join(changes)}." if changes else ""


def _test_count(summary: Summary) -> int:
    return summary.scored_count if summary.scored_split == "test" else 0
