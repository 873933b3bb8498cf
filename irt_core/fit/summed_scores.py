"""S-X2: each item's responses by summed score (Orlando and Thissen, 2000; Kang and Chen, 2008)."""

from collections.abc import Sequence

import numpy as np

from irt_core.arrays import Floats
from irt_core.curves import leaving_each_out
from irt_core.fit.evidence import Evidence
from irt_core.fit.forms import FormMargins
from irt_core.fit.numerics import chi_square_columns, ratio
from irt_core.fit.sparse_cells import merged_table


def s_x2(evidence: Evidence, forms: Sequence[FormMargins], n_parameters: Floats) -> dict[str, Floats]:
    """Summed over the forms that hold the item. Its parameters are subtracted once."""
    statistic, cells, examinees = np.zeros((3, len(evidence.items)))
    priors = np.exp(evidence.log_priors)
    for form in forms:
        # Each group's examinees at a summed score, per unit of that score's probability there.
        weights = ratio(form.totals, priors @ form.distribution.T, 0).T @ priors
        others = leaving_each_out(np.ones((1, len(evidence.nodes))), form.probabilities)
        for item, counts, own, rest in zip(form.items, form.counts, form.probabilities, others, strict=True):
            table = np.zeros((2, len(counts), len(own)))
            table[0] = counts[:, : len(own)]
            for score, chance in enumerate(own):
                reached = slice(score, score + len(rest))
                table[1, reached, score] = (rest * weights[reached]) @ chance
            # A total whose probability underflows predicts nothing.
            table[0, ~table[1].any(axis=1)] = 0
            observed, expected = merged_table(table)
            used = expected > 0
            free = used.sum() - len(expected)
            statistic[item] += ((observed - expected)[used] ** 2 / expected[used]).sum()
            cells[item] += free
            examinees[item] += free * form.n
    return chi_square_columns("s_x2", statistic, cells - n_parameters, ratio(examinees, cells))
