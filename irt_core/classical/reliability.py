"""Cronbach's alpha for each form."""

import numpy as np

from irt_core.classical.answers import Answers
from irt_core.classical.moments import variance
from irt_core.classical.tables import Table, ratio


def coefficient_alpha(answers: Answers) -> Table:
    """A row per form, from the examinees presented all its items. Not reached counts as wrong.

    Where alpha is undefined it is NaN, and `undefined` says why.
    """
    forms, cells, totals = answers.forms, answers.cells, answers.totals
    weights = answers.examinees.weights
    one_form = len(forms) == 1 and answers.examinees.weight_kind is None
    table = answers.counts[None] if one_form else cells.tally(answers.weights, forms.places, len(forms))
    lengths = table.any(axis=2).sum(axis=1)
    complete = cells.responses.answered == lengths[forms.places]
    if not complete.all():
        weights = weights * complete
        table = cells.tally(lambda rows: weights[rows], forms.places, len(forms))
    size, examinees = forms.sums(weights), forms.sums(np.sign(weights))
    means, squares = (ratio((table * answers.scores**k).sum(axis=2), size[:, None]) for k in (1, 2))
    mean = ratio(forms.sums(weights * totals), size)
    spread = variance(mean, ratio(forms.sums(weights * totals**2), size))
    undefined = np.select(
        [examinees < forms.sums(np.sign(answers.examinees.weights)) / 2, lengths < 2, ~(spread > 0)],
        ["its examinees took different items", "it has fewer than two items", "its totals do not vary"],
        "",
    )
    alpha = ratio(lengths, lengths - 1) * (1 - ratio(variance(means, squares).sum(axis=1), spread))
    alpha[undefined != ""] = np.nan
    return Table(
        {
            "form": np.array(forms.names),
            "n": examinees.astype(int),
            "n_items": lengths,
            "mean": mean,
            "sd": np.sqrt(spread),
            "alpha": alpha,
            "sem": np.sqrt(spread * np.maximum(1 - alpha, 0)),
            "undefined": undefined,
        }
    )
