"""The confidence from which a run's answers can be accepted unseen."""

import math

from adsh_prg.errors import UserError
from adsh_prg.inference.trained import TrainedRun
from adsh_prg.probe.questions import promise
from adsh_prg.probe.scores import CHECK
from adsh_prg.progress import logger
from adsh_prg.runs.results.advice import DRAW_IN_TERMINAL
from adsh_prg.runs.results.unseen import UnseenAnswers

_HOW_TO_CHECK = f"{DRAW_IN_TERMINAL}; fit again once they have labels"


def promised_cutoff(run: TrainedRun, precision: float) -> float:
    """Infinite, with a warning that says why, where no answer can be accepted."""
    if not 0 < precision < 1:
        raise UserError(f"the precision must be above 0 and below 1, such as 0.95, not {precision}")
    answers, wanted = _unseen_answers(run), f"a precision of {100 * precision:g}%"
    count, least = len(answers.is_right), promise.least_examples(precision)
    remedy = _HOW_TO_CHECK if answers.source == CHECK else "Add them, and train again"
    if count < least:
        raise UserError(
            f"{wanted} needs at least {least - count:,} more {answers.noun}, since there were "
            f"{count:,} when this model was made. {remedy}"
        )
    cutoff = promise.lowest_cutoff(answers.confidences, answers.is_right, precision)
    if cutoff is not None:
        logger.info(
            f"Answers with a confidence from {cutoff:.4f} are accepted. By {count:,} "
            f"{answers.noun}, they have {wanted} or more, with {promise.CONFIDENCE:.0%} "
            "confidence, on images like those."
        )
        return cutoff
    if needed := promise.examples_needed(answers.confidences, answers.is_right, precision):
        reason = f"About {needed - count:,} more may do. {remedy}"
    else:
        reason = (
            "Even the surest answers are wrong too often, so more of them are unlikely to help. "
            "Label more training photos, or ask for less"
        )
    logger.warning(
        f"no answer is accepted, since {count:,} {answers.noun} do not prove {wanted}. {reason}"
    )
    return math.inf


def _unseen_answers(run: TrainedRun) -> UnseenAnswers:
    if len(run.predictor.class_names) != len(run.record.class_names):
        raise UserError("classes were merged or deleted since this model was checked; fit again")
    if arrays := run.folder.read_arrays("unseen_answers"):
        return UnseenAnswers(**arrays)
    dataset, _ = run.data()  # A network's answers are not kept.
    if dataset.test is None:
        raise UserError(
            f"a promised precision needs a test set, or the checks of a run of fit, and "
            f"{run.folder.path} has neither"
        )
    return UnseenAnswers.of(dataset, run.predictor.logits)
