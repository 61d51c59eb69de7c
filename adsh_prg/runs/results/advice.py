"""What a summary says of the checks and the rounds, in the words that every front end uses."""

from adsh_prg.probe.questions.advice import SMALL_GAIN
from adsh_prg.probe.scores import CHECK
from adsh_prg.runs.summary import Summary

DRAW_IN_TERMINAL = "adsh-prg suggest --check draws them, as does the page"


def describe_photos(summary: Summary) -> str:
    """One line in which the labels, the checks and the pool add up."""
    if not (counts := summary.photos):
        return ""
    parts = {
        "labels that train": counts.training,
        "without a label": counts.unlabeled,
        "checks that wait": counts.waiting,
        "labelled checks": counts.checks,
        "near copies of checks": counts.copies,
        "held out": counts.held_out,
        "set aside": counts.set_aside,
    }
    listed = " + ".join(f"{count:,} {words}" for words, count in parts.items() if count)
    return f"{sum(counts):,} examples = {listed}."


def describe_sample(summary: Summary) -> str:
    if not (summary.scored_split == CHECK and summary.sample and summary.sample.out_of_fold):
        return ""
    return (
        f"The sample also holds {summary.sample.out_of_fold:,} photo(s) whose labels train. Models "
        "that had not seen those labels have scored them."
    )


def describe_waiting_checks(summary: Summary) -> str:
    waiting = summary.checks.waiting if summary.checks else 0
    if not (count := summary.sample.unanswered if summary.sample else waiting):
        return ""
    text = f"{count:,} check(s) have no label or are set aside, and count against any promise."
    if summary.scored_split == CHECK and summary.sample and summary.sample.skipped:
        text += f" The interval allows for any outcome of the {summary.sample.skipped:,} skipped."
    return text


def describe_uncovered(summary: Summary) -> str:
    if not (count := summary.sample and summary.sample.uncovered):
        return ""
    return (
        f"No score or promise covers the {count:,} photo(s) that have joined, until you label "
        "their checks and fit again."
    )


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
    parts = (
        *(describe_photos, describe_sample, describe_waiting_checks),
        *(describe_uncovered, describe_withheld_labels, describe_last_round, describe_next_step),
    )
    return [text for describe in parts if (text := describe(summary))]


def describe_next_step(summary: Summary, how_to_draw: str = DRAW_IN_TERMINAL) -> str:
    """Nothing for a summary that gives no advice, such as a network's."""
    if not (advice := summary.advice):
        return ""
    more = f"{advice.photos:,} more" if advice.photos else "more"
    if advice.kind == "checks" and summary.scored_split not in (CHECK, "test"):
        return (
            f"For a score that moves with the truth, label {more} check(s). Those are photos "
            f"drawn at random: {how_to_draw}."
        )
    basis = ""
    if advice.gain is not None:
        basis = (
            f" The score has moved by {100 * advice.gain:+.1f} points since the round with "
            f"{advice.against:,} labels."
        )
    if advice.kind == "training":
        basis = basis or " No earlier round has clearly fewer labels to compare with."
        return f"Worth labelling next: {more} training photos.{basis}"
    if advice.kind == "checks":
        kind = "checks" if summary.scored_split == CHECK else "test examples"
        return f"Worth labelling next: {more} {kind}, to tell whether labels still help.{basis}"
    if not basis:
        return "You can stop labelling: the score leaves little room, or no photo is left."
    return (
        f"You can stop labelling: twice the labels are unlikely to add {100 * SMALL_GAIN:.0f} "
        f"points.{basis}"
    )
