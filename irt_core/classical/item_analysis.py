"""Difficulty, discrimination and missing answers per item, and the choices of each score group."""

from statistics import NormalDist

import numpy as np

from irt_core.arrays import Floats, Ints
from irt_core.classical.answers import Answers
from irt_core.classical.cells import FIRST_OPTION, INVALID_SLOT, NOT_REACHED_SLOT, OMITTED, OMITTED_SLOT
from irt_core.classical.tables import Table, ratio
from irt_core.errors import InputError

_MOST_SCORE_GROUPS = 100
# Shares of the possible total are ranked on a grid of this many steps, which saves sorting them.
_SHARE_STEPS = 1 << 16


def item_statistics(answers: Answers) -> Table:
    """A row per item. Omits are wrong; examinees who did not reach the item count only in the rates."""
    moments, scores = answers.overall, answers.scores
    weighted = answers.cells.tally(answers.weights)[0] if answers.examinees.weight_kind else answers.counts
    rates = ratio(weighted, weighted.sum(axis=1, keepdims=True))
    mean, sd = moments.mean(scores)[0], np.sqrt(moments.variance(scores)[0])
    item_rest = moments.rest_correlation(scores)[0]
    return Table(
        {
            "item": np.array(answers.names),
            "n": (answers.counts @ answers.reached).astype(int),
            "effective_n": moments.effective_size[0],
            "max_score": answers.max_scores.astype(int),
            "mean": mean,
            "sd": sd,
            "proportion_correct": mean / answers.max_scores,
            "item_total": moments.total_correlation(scores)[0],
            "item_rest": item_rest,
            "biserial": ratio(item_rest * sd, _threshold_densities(answers)),
            "omitted": rates[:, OMITTED_SLOT],
            "not_reached": rates[:, NOT_REACHED_SLOT],
            "invalid": rates[:, INVALID_SLOT],
        }
    )


def option_analysis(answers: Answers, score_groups: int = 5) -> Table:
    """A row per item and response given or keyed, with its share in each score group, lowest first."""
    if not (isinstance(score_groups, int) and 2 <= score_groups <= _MOST_SCORE_GROUPS):
        raise InputError(
            f"score_groups is a whole number from 2 to {_MOST_SCORE_GROUPS}, not {score_groups!r}."
        )
    by_group = answers.cells.tally(answers.weights, _score_groups(answers, score_groups), score_groups)
    shares = ratio(by_group, (by_group @ answers.reached)[..., None])
    shown = (answers.counts * answers.reached > 0) | (answers.keyed[:, None] & (answers.scores > 0))
    codes = (np.arange(answers.cells.slots) - FIRST_OPTION) % (OMITTED + 1)
    items, ranks = np.nonzero(shown[:, np.argsort(codes)])
    slots = np.argsort(codes)[ranks]
    return Table(
        {
            "item": np.array(answers.names)[items],
            "option": codes[slots],
            "score": answers.scores[items, slots].astype(int),
            "n": answers.counts[items, slots].astype(int),
            "proportion": answers.overall.shares[0, items, slots],
            "option_rest": answers.overall.option_correlations()[0, items, slots],
            **{f"group{group + 1}": shares[group, items, slots] for group in range(score_groups)},
        }
    )


def _score_groups(answers: Answers, count: int) -> Ints:
    """Groups of about equal weight. Equal scores stay together, in the group of their middle rank."""
    steps = np.rint(ratio(answers.totals, answers.possible, 0) * _SHARE_STEPS).astype(np.intp)
    mass = np.bincount(steps, answers.examinees.weights * (answers.possible > 0))
    ranks = ratio(np.cumsum(mass) - mass / 2, mass.sum(), 0)
    return np.asarray(np.minimum(ranks * count, count - 1).astype(np.int8)[steps])


def _threshold_densities(answers: Answers) -> Floats:
    """Per item, the sum of the normal densities at its thresholds (Olsson, Drasgow and Dorans, 1982)."""
    normal, moments = NormalDist(), answers.overall
    density = np.vectorize(lambda p: normal.pdf(normal.inv_cdf(p)) if 0 < p < 1 else 0.0, otypes=[float])
    at_least = [
        moments.mean((answers.scores >= k) * 1.0)[0] for k in range(1, int(max(answers.max_scores)) + 1)
    ]
    return np.asarray(density(np.nan_to_num(at_least)).sum(axis=0))
