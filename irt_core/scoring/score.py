"""The verb `score`, and its relatives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from irt_core.arrays import Floats, frozen
from irt_core.curves import highest_score
from irt_core.errors import InputError
from irt_core.items import Items
from irt_core.likelihood.workers import start_workers
from irt_core.responses import Responses
from irt_core.scoring.modal import inverse_true_score, maximum_likelihood, posterior_mode, weighted_likelihood
from irt_core.scoring.options import STATUSES, Scores, Scoring
from irt_core.scoring.posterior_mean import draw_plausible_values, eap, summed_score_eap
from irt_core.scoring.sitting import Sitting
from irt_core.scoring.uncertainty import item_error_variance

# Each returns a row of theta, a row of standard errors and, if any can be other than "ok", a row of statuses.
METHODS: dict[str, Callable[[Sitting], Floats]] = {
    "eap": eap,
    "map": posterior_mode,
    "ml": maximum_likelihood,
    "wle": weighted_likelihood,
    "eapsum": summed_score_eap,
    "tcc": inverse_true_score,
}


def score(
    responses: ArrayLike | Responses, items: Items, method: str = "eap", options: Scoring = Scoring()
) -> Scores:
    """Estimate each examinee's ability. The columns of `responses` follow `items`.

    The methods are "eap", "map", "ml", "wle", and from the summed score alone "eapsum" and "tcc".
    Responses to items that were set aside are left out.
    """
    method = _known_method(method)
    with start_workers(options.threads) as workers:
        sitting = Sitting.of(responses, items, options, workers)
        theta, se, *status = (
            METHODS[method](sitting) if len(sitting.rows) else np.full((2, sitting.size), np.nan)
        )
        if options.covariance and len(sitting.rows):
            se = np.sqrt(se**2 + item_error_variance(sitting, METHODS[method], theta, options.covariance))
    answered = sitting.coded.responses.answered
    codes = np.where(answered, status[0] if status else STATUSES.index("ok"), STATUSES.index("no_responses"))
    return Scores(frozen(theta), frozen(se), frozen(answered), frozen(codes.astype(np.int8)), method)


def _known_method(method: str) -> str:
    method = method.lower()
    if method not in METHODS:
        raise InputError(f"There is no scoring method called {method!r}. Choose from {', '.join(METHODS)}.")
    return method


def subscores(
    responses: ArrayLike | Responses,
    items: Items,
    parts: Mapping[str, Sequence[str]],
    method: str = "eap",
    options: Scoring = Scoring(),
) -> dict[str, Scores]:
    """A score from each named set of items, on the scale of the whole test."""
    found = {}
    for part, names in parts.items():
        own = items.setting_aside(set(items.names) - set(items.select(names).names))
        if own.families:
            covariance = options.covariance
            estimated = covariance and {item for item, _ in covariance.labels}.intersection(names)
            found[part] = score(
                responses, own, method, options if estimated else replace(options, covariance=None)
            )
        else:
            _known_method(method)
            with start_workers(options.threads) as workers:
                size = Sitting.of(responses, items, options, workers).size
            nothing, status = frozen(np.full(size, np.nan)), np.full(size, STATUSES.index("no_responses"))
            found[part] = Scores(nothing, nothing, frozen(np.zeros(size, int)), frozen(status), method)
    return found


def summed_score_table(items: Items, method: str = "eapsum", options: Scoring = Scoring()) -> Scores:
    """The score for each summed score 0, 1, ... on all the items, by "eapsum" or "tcc"."""
    if method.lower() not in ("eapsum", "tcc"):
        raise InputError(f"A summed score settles only eapsum and tcc scores, not {method}.")
    # One pattern per total, made by filling the items in turn.
    tops = np.maximum(items.n_categories - 1, 0)
    patterns = np.clip(np.arange(highest_score(items) + 1)[:, None] - (np.cumsum(tops) - tops), 0, tops)
    return score(patterns, replace(items, collapse={}), method, options)


def plausible_values(
    responses: ArrayLike | Responses,
    items: Items,
    draws: int = 5,
    seed: int = 0,
    options: Scoring = Scoring(),
) -> Floats:
    """Random draws (examinees, draws) from each posterior, with NaN for an examinee who answered nothing."""
    if not 1 <= draws <= 1000:
        raise InputError(f"Draw 1 to 1,000 plausible values per examinee, not {draws}.")
    with start_workers(options.threads) as workers:
        sitting = Sitting.of(responses, items, options, workers)
        if not len(sitting.rows):
            return np.full((sitting.size, draws), np.nan)
        uniforms = np.random.default_rng([seed, 2]).random((sitting.size, draws))
        return frozen(draw_plausible_values(sitting, uniforms.T).T)
