"""What a summary says of the checks and the rounds, in the words that every front end uses."""

from adsh_prg.probe.questions.checks import LEAST_CHECKS, SMALL_GAIN
from adsh_prg.probe.scores import CHECK
from adsh_prg.runs.summary import Summary

DRAW_IN_TERMINAL = "adsh-prg suggest --check draws them, as does the page"


def describe_waiting_checks(summary: Summary) -> str:
    if not (count := summary.checks and summary.checks.waiting):
        return ""
    return f"{count:,} check(s) have no label, and do not count. Skipping hard ones would flatter."


def describe_withheld_labels(summary: Summary) -> str:
    if not (count := summary.checks and summary.checks.labeled_copies):
        return ""
    return f"{count:,} label(s) do not train, since they are on near copies of checks."


def describe_last_round(summary: Summary) -> str:
    if not (last := summary.last_round):
        return ""
    low, high = 100 * last.low, 100 * last.high
    change = f"{100 * last.value:+.1f} points (95% interval {low:+.1f} to {high:+.1f})"
    if low > 0:
        return f"The last round helped: {change}."
    if high < 0:
        return f"The last round did harm: {change}. Look for doubtful labels."
    return f"The last round made no clear difference: {change}."


def describe_trust(summary: Summary) -> list[str]:
    """All that there is to say, a sentence or two each."""
    parts = describe_last_round, describe_waiting_checks, describe_withheld_labels
    return [text for describe in (*parts, describe_next_step) if (text := describe(summary))]


def describe_next_step(summary: Summary, how_to_draw: str = DRAW_IN_TERMINAL) -> str:
    """Nothing for a summary that gives no advice, such as a network's."""
    is_checked, is_tested = summary.scored_split == CHECK, summary.scored_split == "test"
    match summary.label_next:
        case "training":
            return "Worth labelling next: more training photos."
        case "nothing":
            return (
                "Nothing is worth labelling next: more labels are unlikely to add "
                f"{100 * SMALL_GAIN:.0f} points."
            )
        case "checks" if is_checked or is_tested:
            kind = "checks" if is_checked else "test examples"
            return f"Worth labelling next: more {kind}, to tell whether training labels still help."
        case "checks":
            missing = LEAST_CHECKS - (summary.checks.labeled if summary.checks else 0)
            return (
                f"For a score that moves with the truth, label at least {missing} more check(s). "
                f"Those are photos drawn at random: {how_to_draw}."
            )
    return ""
